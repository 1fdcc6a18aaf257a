package ulog

import (
	"context"
	"encoding/hex"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
)

const infoTopic = "ulog.info"

// Extras implements [sdk.ExtrasLister]: the information messages are metadata.
func (f *file) Extras(ctx context.Context) (sdk.Extras, error) {
	if t := f.named[infoTopic]; t == nil || t.rows() == 0 {
		return sdk.Extras{}, nil
	}
	texts := information{}
	if err := f.Read(ctx, &sdk.Request{Topic: infoTopic, Workers: 1}, texts); err != nil {
		return sdk.Extras{}, err
	}
	values := make(map[string]string, len(texts))
	for name, text := range texts {
		values[name] = text.String()
	}
	return sdk.Extras{Metadata: []sdk.Metadata{{Name: infoTopic, Values: values}}}, nil
}

// information is a sink that joins the values of each name, a line for each. Bytes are in hexadecimal.
type information map[string]*strings.Builder

func (texts information) Write(batch scan.Batch) error {
	defer batch.Release()
	rows := batch.Values
	names, values := rows.Column(0).(*array.String), rows.Column(2).(*array.String)
	data, continued := rows.Column(3).(*array.Binary), rows.Column(4).(*array.Boolean)
	for i := range names.Len() {
		text := texts[names.Value(i)]
		if text == nil {
			text = new(strings.Builder)
			texts[strings.Clone(names.Value(i))] = text
		} else if !continued.Value(i) {
			text.WriteByte('\n')
		}
		text.WriteString(values.Value(i))
		text.WriteString(hex.EncodeToString(data.Value(i)))
	}
	return nil
}

// Warn drops the warning, which every read of a topic gives too.
func (information) Warn(*fault.Error) error { return nil }

func (information) Credit() int64 { return math.MaxInt32 }
