package cli

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/registry"
	"github.com/unspool/unspool/sdk"
)

// encodingDecoder returns the decoder of the samples' format, with only the topics that the
// encoding in one executable decodes.
func (h *host) encodingDecoder(ctx context.Context, path, encoding string, samples []string, options map[string]string) (sdk.Decoder, error) {
	h.config.Executables = []string{path}
	r, err := h.openRegistry()
	if err != nil {
		return nil, err
	}
	var format string
	for _, sample := range samples {
		own, err := formatOfSample(ctx, r, encoding, sample, options)
		if err != nil {
			return nil, fault.From(err, fault.InvalidRequest).InFile(sample)
		}
		if format != "" && own != format {
			return nil, fault.New(fault.InvalidRequest, "the samples are of the formats %s and %s; test with one format at a time", format, own)
		}
		format = own
	}
	return r.EncodingDecoder(ctx, format, encoding)
}

// formatOfSample refuses a sample that would check nothing of the encoding.
func formatOfSample(ctx context.Context, r *registry.Registry, encoding, sample string, options map[string]string) (format string, err error) {
	if sample, err = filepath.Abs(sample); err != nil {
		return "", err
	}
	uri := filepath.ToSlash(sample)
	if format, err = r.Detect(ctx, uri); err != nil {
		return "", err
	}
	d, err := r.Describe(ctx, uri, format, options)
	if err != nil {
		return "", err
	}
	var decodes bool
	for _, t := range d.Topics {
		if !strings.EqualFold(t.Encoding, encoding) {
			continue
		}
		if t.Err != nil && fault.From(t.Err, fault.UnsupportedEncoding).Kind != fault.AmbiguousTopic {
			return "", t.Err
		}
		decodes = decodes || len(t.Channels) > 0
	}
	if !decodes {
		return "", fault.New(fault.InvalidRequest, "it has no topic for the encoding %s; `unspool topics` shows the encodings, and --option encoding=STORED:%[1]s renames one", encoding)
	}
	return format, nil
}
