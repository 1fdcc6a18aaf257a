package serve

import (
	_ "embed"
	"encoding/json"
	"slices"
	"strings"

	"github.com/unspool/unspool/internal/query"
	"github.com/unspool/unspool/output"
)

const openAPIPath = "/v1/openapi.json"

// openAPIBase is the document without its paths.
//
//go:embed openapi_base.json
var openAPIBase []byte

type object = map[string]any

// openAPI describes the HTTP API. Its keys come from the tables that parse a request.
func openAPI() object {
	var document object
	_ = json.Unmarshal(openAPIBase, &document) // A test reads it.
	paths := object{}
	for _, e := range endpoints {
		paths[e.path] = e.operations()
	}
	document["paths"] = paths
	return document
}

func (e endpoint) operations() object {
	settings := slices.DeleteFunc(new(Request).settings(), func(s query.Setting) bool { return e.keys != nil && !slices.Contains(e.keys, s.Key()) })
	var parameters []object
	properties := object{}
	for _, s := range append(settings, e.outputSettings(new(outputChoice))...) {
		inURL, inJSON := e.schemasOf(s)
		parameters = append(parameters, object{"name": s.Key(), "in": "query", "description": s.Help, "schema": inURL})
		properties[s.Key()] = object{"description": s.Help, "anyOf": append(inJSON, object{"type": "null"})}
	}
	if e.keys == nil {
		properties["plan"] = object{"description": "a read plan, in place of the sources and the selection", "type": []string{"object", "null"}}
	}
	body := object{"schema": object{"type": "object", "properties": properties, "additionalProperties": false}}
	responses := object{"200": e.success(), "4XX": reference("responses/Error"), "5XX": reference("responses/Error")}
	return object{
		"get":  object{"operationId": e.name(), "summary": e.summary, "parameters": parameters, "responses": responses},
		"post": object{"operationId": e.name() + "Post", "summary": e.summary, "requestBody": object{"content": object{mediaTypes[toJSON]: body}}, "responses": responses},
	}
}

// schemasOf returns what a key takes in a URL, and the choices that it has in JSON.
func (e endpoint) schemasOf(s query.Setting) (inURL object, inJSON []object) {
	scalar := reference("schemas/Text")
	switch {
	case s.Key() == "to":
		inURL = object{"type": "string", "enum": e.formats}
		return inURL, []object{inURL}
	case s.Switch:
		return object{"type": "boolean"}, []object{scalar}
	case s.Value.Repeatable:
		return object{"type": "array", "items": object{"type": "string"}},
			[]object{scalar, {"type": "array", "items": scalar}, {"type": "object", "additionalProperties": object{"anyOf": []object{scalar, {"type": "null"}}}}}
	case s.Value.Placeholder == "N":
		return object{"type": "integer", "minimum": 0}, []object{scalar}
	}
	return object{"type": "string"}, []object{scalar}
}

func (e endpoint) success() object {
	content := object{framesMediaType: object{}}
	for _, format := range e.formats {
		mediaType, _, _ := strings.Cut(mediaTypes[format], ";")
		if content[mediaType] = (object{}); format == toJSON {
			content[mediaType] = object{"schema": reference("schemas/" + e.name())}
		}
	}
	description := "The result."
	if slices.Contains(e.formats, output.CSV) {
		description = "The rows. A failure after the first byte breaks the connection."
	}
	return object{"description": description, "content": content, "headers": object{warningsHeader: reference("headers/Warnings")}}
}

func reference(component string) object { return object{"$ref": "#/components/" + component} }
