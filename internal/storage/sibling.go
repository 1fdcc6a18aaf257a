package storage

import (
	"context"

	"github.com/unspool/unspool/sdk"
)

// NoteSibling tells OnSibling that the decoder has asked for a file beside this one.
func (o *Object) NoteSibling(name string) {
	if o.OnSibling != nil {
		o.OnSibling(name)
	}
}

// Sibling implements [sdk.Source].
func (o *Object) Sibling(ctx context.Context, name string) (sdk.Source, error) {
	return notingSource{o.source, o}.Sibling(ctx, name)
}

// A notingSource lies in a log's folder, so its siblings are the log's.
type notingSource struct {
	sdk.Source
	log *Object
}

func (s notingSource) Sibling(ctx context.Context, name string) (sdk.Source, error) {
	s.log.NoteSibling(name)
	sibling, err := s.Source.Sibling(ctx, name)
	if err != nil {
		return nil, err
	}
	return notingSource{sibling, s.log}, nil
}
