package serve

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/storage"
)

const errorTrailer, warningsTrailer = "unspool-error-bin", "unspool-warnings"

func codeOf(kind fault.Kind) codes.Code {
	switch kind {
	case fault.InvalidRequest, fault.InvalidPlan, fault.PlanWithoutSchema, fault.ProjectedFieldInNoScanTask,
		fault.InconsistentScanTasksOnFile, fault.AmbiguousTopic:
		return codes.InvalidArgument
	case fault.SourceNotFound, fault.TopicNotInFile, fault.FieldNotInFile:
		return codes.NotFound
	case fault.SourceChanged:
		return codes.Aborted
	case fault.DataRangeNotInFile:
		return codes.OutOfRange
	case fault.FieldSplitInsideNonStruct, fault.ScanTaskRowMismatch, fault.PartitionSchemaMismatch,
		fault.UnsupportedTimestamp, fault.InvalidTimestamp:
		return codes.FailedPrecondition
	case fault.UnsupportedFormat, fault.UnsupportedEncoding, fault.UnsupportedCapability:
		return codes.Unimplemented
	case fault.CorruptFile:
		return codes.DataLoss
	case fault.LimitExceeded, fault.Overloaded:
		return codes.ResourceExhausted
	case fault.OutsideRoot:
		return codes.PermissionDenied
	case fault.Unauthenticated:
		return codes.Unauthenticated
	case fault.StorageError:
		return codes.Unavailable
	case fault.Canceled:
		return codes.Canceled
	}
	return codes.Internal
}

func httpStatusOf(kind fault.Kind) int {
	if kind == fault.Overloaded || kind == fault.Canceled {
		return http.StatusServiceUnavailable
	}
	switch codeOf(kind) {
	case codes.InvalidArgument:
		return http.StatusBadRequest
	case codes.Unauthenticated:
		return http.StatusUnauthorized
	case codes.PermissionDenied:
		return http.StatusForbidden
	case codes.NotFound:
		return http.StatusNotFound
	case codes.Aborted:
		return http.StatusConflict
	case codes.Unavailable:
		return http.StatusBadGateway
	case codes.Internal:
		return http.StatusInternalServerError
	default:
		// The request is well formed, but these files cannot answer it, now or later.
		return http.StatusUnprocessableEntity
	}
}

// newStatus returns a gRPC status and its JSON detail. It cuts a long message, because the
// trailers hold it four times and clients drop trailers of more than 8 KiB.
func newStatus(code codes.Code, whole *fault.Error) (*status.Status, []byte) {
	f := *whole
	var detail []byte
	for room := 1024; detail == nil || len(detail) > 1024 && room > 0; room = room * 3 / 4 {
		f.Kind, f.Message, f.File = fault.Kind(clip(string(whole.Kind), 64)), clip(whole.Message, room), clip(whole.File, room/2)
		if len(strings.Join(f.FieldPath, `","`)) > room {
			f.FieldPath = nil
		}
		detail, _ = json.Marshal(map[string]any{"error": &f}) // It has only text and integers.
	}
	plain := status.New(code, string(f.Kind)+": "+f.Error())
	if detailed, err := plain.WithDetails(wrapperspb.String(string(detail))); err == nil {
		return detailed, detail
	}
	return plain, detail
}

func clip(text string, most int) string {
	if len(text) > most {
		text = text[:most] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// A redactor keeps the server's own paths out of what clients see. The log has them.
type redactor struct {
	root  *strings.Replacer
	paths *regexp.Regexp
}

func newRedactor(root string) redactor {
	if !storage.IsRemote(root) {
		root, _ = storage.LocalPath(root)
		root, _ = filepath.Abs(root)
		if target, err := filepath.EvalSymlinks(root); err == nil {
			root = target
		}
	}
	var pairs []string
	if root = strings.TrimRight(root, `/\`); root != "" {
		pairs = []string{" " + root + "/", " ", `"` + root + "/", `"`}
	}
	return redactor{strings.NewReplacer(pairs...), regexp.MustCompile(`(^|[\s"'(=])(/|[A-Za-z]:\\|\w+://\w)[^\s"',;)]*[^\s"',;:)]`)}
}

func (r redactor) fault(whole *fault.Error) *fault.Error {
	f := *whole
	switch f.Kind {
	case fault.PluginCrashed, fault.PluginTimeout, fault.PluginProtocol, fault.StorageError, fault.OutputError:
		// What follows the first line is the plugin's output, which may be about another client's file.
		f.Message, _, _ = strings.Cut(f.Message, "\n")
		f.Message = r.paths.ReplaceAllString(r.root.Replace(f.Message), "$1…")
	default:
		// Here a slash may start a topic's name.
		f.Message = r.root.Replace(f.Message)
	}
	return &f
}
