package record

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/unspool/unspool/core/column"
)

// annotationOf reads the tags unit, description and constants, the last as "IDLE=0,RUN=1".
func annotationOf(tag reflect.StructTag) (column.Annotation, error) {
	a := column.Annotation{Unit: tag.Get("unit"), Description: tag.Get("description")}
	for pair := range strings.SplitSeq(tag.Get("constants"), ",") {
		name, text, found := strings.Cut(pair, "=")
		name, text = strings.TrimSpace(name), strings.TrimSpace(text)
		switch {
		case found && name != "":
			a.Constants = append(a.Constants, column.Constant{Name: name, Value: constantValue(text)})
		case found || name != "":
			return a, fmt.Errorf("the constant %q, which is not NAME=VALUE", pair)
		}
	}
	return a, nil
}

// constantValue takes what is no number or boolean as text.
func constantValue(text string) any {
	if n, err := strconv.ParseUint(text, 0, 64); err == nil {
		return n
	}
	if json.Valid([]byte(text)) && !strings.ContainsAny(text[:1], "[{n") {
		return json.RawMessage(text)
	}
	return text
}
