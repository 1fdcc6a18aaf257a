// Package explode is the operator of --explode. It gives a row for each item of a list, or of
// several that go in step; see docs/reshaping.md.
package explode

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/fieldpath"
	"github.com/unspool/unspool/internal/op"
)

const (
	name       = "explode"
	itemColumn = "_item"
)

// Kind describes the operator.
var Kind = op.Kind{
	Name: name,
	Flags: []op.Flag{{
		Name: name, Placeholder: "LIST[,LIST]", Repeatable: true,
		Help:  "give a row for each item of a list, or of several in step; repeat it for a list in a list",
		Parse: parseNames,
	}},
	New: func() op.Operator { return new(explode) },
	FromFlags: func(v op.Values) (all []op.Operator, _ error) {
		for _, lists := range op.All[[]fieldpath.Path](v, name) {
			all = append(all, explode{Lists: lists})
		}
		return all, nil
	},
}

// parseNames leaves each name whole, since only the sources can tell what its dots mean.
func parseNames(text string) (any, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.TrimLeadingSpace = true
	lines, err := reader.ReadAll()
	var lists []fieldpath.Path
	for _, typed := range slices.Concat(lines...) {
		if typed = strings.TrimSpace(typed); typed != "" {
			lists = append(lists, fieldpath.Path{typed})
		}
	}
	if err != nil || lists == nil {
		return nil, errors.New("it must name lists, as in transforms or name,position; put a name that has a comma in double quotes")
	}
	return lists, nil
}

type explode struct {
	Lists []fieldpath.Path `json:"lists"`
}

func (explode) Name() string      { return name }
func (explode) Traits() op.Traits { return op.Traits{Stateless: true, RepeatsRows: true} }
func (e explode) Needs() op.Needs { return op.Needs{Fields: e.Lists} }

func (e explode) Check() error {
	if len(e.Lists) == 0 || slices.ContainsFunc(e.Lists, func(p fieldpath.Path) bool { return len(p) == 0 }) {
		return errors.New("lists must have one or more paths, and none that is empty")
	}
	return nil
}

// Bind implements [op.Binder].
func (e explode) Bind(_ context.Context, s op.Sources) (op.Operator, error) {
	var bound explode
	for _, typed := range e.Lists {
		path, err := s.Resolve(typed.String())
		if err != nil {
			return nil, err
		}
		bound.Lists = append(bound.Lists, path)
	}
	return bound, nil
}

func (e explode) Schema(in *arrow.Schema, _ []*arrow.Schema) (*arrow.Schema, error) {
	fields := in.Fields()
	for _, path := range e.Lists {
		if err := checkList(fields, path); err != nil {
			return nil, fault.New(fault.InvalidRequest, "--%s %s: %w", name, path, err).AtField(path)
		}
	}
	item := arrow.Field{Name: itemColumn, Type: arrow.PrimitiveTypes.Int64, Nullable: true}
	for in.HasField(item.Name) {
		item.Name += "_"
	}
	return arrow.NewSchema(slices.Insert(withItems(fields, fieldpath.Select(e.Lists...)), itemPosition(in), item), nil), nil
}

// itemPosition is after the row number, the time and the item numbers of earlier steps.
func itemPosition(in *arrow.Schema) int {
	at := 2
	for at < in.NumFields() && strings.TrimRight(in.Field(at).Name, "_") == itemColumn {
		at++
	}
	return at
}

func checkList(fields []arrow.Field, path fieldpath.Path) error {
	found := fieldpath.Lookup(fields, path)
	if len(found) < len(path) {
		return errors.New("the read has no such field")
	}
	for depth, f := range found {
		switch _, isList := f.Type.(arrow.ListLikeType); {
		case isList && depth < len(path)-1:
			return fmt.Errorf("it is inside the list %s; put --%s %[1]s before it", path[:depth+1], name)
		case !isList && f.Type.ID() == arrow.STRUCT && depth == len(path)-1:
			return errors.New("it is a struct; name a list, or use --flat to make columns of its fields")
		case !isList && depth == len(path)-1:
			return fmt.Errorf("it is %s; name a list or a map, which `unspool schema` shows", f.Type)
		}
	}
	return nil
}

// withItems puts an item in the place of each of the lists. It keeps the list's annotation.
func withItems(fields []arrow.Field, lists fieldpath.Selection) []arrow.Field {
	for i, f := range fields {
		switch inside, has := lists.Child(f.Name); {
		case has && inside.IsAll():
			// The type is plain already, except that a map's keys cannot be null.
			fields[i].Type, _ = column.Plain(f.Type.(arrow.ListLikeType).Elem())
		case has:
			fields[i].Type = arrow.StructOf(withItems(f.Type.(*arrow.StructType).Fields(), inside)...)
		}
	}
	return fields
}

func (e explode) Start(_ context.Context, env op.Env, in op.Stream) op.Stream {
	return &exploder{env: env, in: in, lists: fieldpath.Select(e.Lists...), table: column.NewTable(env.Schema)}
}
