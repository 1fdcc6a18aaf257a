package info

import (
	"context"
	"strconv"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/suggest"
	"github.com/unspool/unspool/sdk"
)

// A Found is an attachment and the file that has it.
type Found struct {
	File catalog.File
	sdk.Attachment
}

// FindAttachment returns the nth attachment of a name, from 1. With nth 0 there must be just one.
func FindAttachment(ctx context.Context, files *catalog.Catalog, name string, nth int) (Found, error) {
	extras, err := files.Extras(ctx)
	if err != nil {
		return Found{}, err
	}
	var matches []Found
	var others []string
	for _, e := range extras {
		for _, a := range e.Attachments {
			if a.Name == name {
				matches = append(matches, Found{e.File, a})
			} else {
				others = append(others, strconv.Quote(a.Name))
			}
		}
	}
	switch n := len(matches); {
	case n == 0 && others == nil:
		return Found{}, fault.New(fault.SourceNotFound, "there is no attachment %q, nor any other", name)
	case n == 0:
		return Found{}, fault.New(fault.SourceNotFound, "there is no attachment %q, only %s; `unspool info` lists them", name, suggest.List(others, 5))
	case nth > n || nth == 0 && n > 1:
		return Found{}, fault.New(fault.InvalidRequest, "the attachments named %q number %d; choose with --nth, from 1 to %[2]d, in the order of `unspool info`", name, n)
	}
	return matches[max(nth, 1)-1], nil
}
