package core

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/unspool/unspool/core/fault"
)

// A keyChecker walks a plan's JSON beside its Go type. It finds the two faults that
// encoding/json accepts: a key given twice, and a null in a list, which would become
// row 0 or an empty name. The JSON must already have decoded without an error.
type keyChecker struct {
	data    []byte
	decoder *json.Decoder
}

func checkRepeatsAndNulls(data []byte) error {
	c := keyChecker{data, json.NewDecoder(bytes.NewReader(data))}
	c.decoder.UseNumber()
	return c.value(reflect.TypeFor[Plan](), "", false)
}

// value reads one value. Its type is nil under an unknown key.
func (c keyChecker) value(t reflect.Type, key string, inList bool) error {
	if t == nil || t.Kind() == reflect.Interface {
		return c.decoder.Decode(new(json.RawMessage))
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch token, err := c.decoder.Token(); {
	case token == json.Delim('{'):
		return c.object(t)
	case token == json.Delim('['):
		for err == nil && c.decoder.More() {
			err = c.value(elementType(t), key, true)
		}
		return c.end(err)
	case token == nil && err == nil && inList:
		return c.fault("%s cannot hold null", key)
	default:
		return err
	}
}

func (c keyChecker) object(t reflect.Type) (err error) {
	seen := map[string]bool{}
	for err == nil && c.decoder.More() {
		token, _ := c.decoder.Token()
		key := strings.ToLower(fmt.Sprint(token))
		valueType := typeAt(t, key)
		if valueType != nil && seen[key] {
			return c.fault("%s is given twice; keys ignore case", key)
		}
		seen[key], err = true, c.value(valueType, key, false)
	}
	return c.end(err)
}

// end reads the closing bracket, unless there has been an error.
func (c keyChecker) end(err error) error {
	if err == nil {
		_, err = c.decoder.Token()
	}
	return err
}

func (c keyChecker) fault(format, key string) error {
	return fault.New(fault.InvalidPlan, "%s: "+format, position(c.data, c.decoder.InputOffset()), key)
}

// rawJSON is the type of a step's args. It may have any shape, and all its keys count as known.
var rawJSON = reflect.TypeFor[json.RawMessage]()

func elementType(t reflect.Type) reflect.Type {
	if t == rawJSON {
		return t
	}
	return t.Elem()
}

func typeAt(object reflect.Type, key string) reflect.Type {
	if object.Kind() != reflect.Struct {
		return elementType(object)
	}
	for field := range object.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == key {
			return field.Type
		}
	}
	return nil
}
