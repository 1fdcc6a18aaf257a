package jsonl

import (
	"bytes"
	"path"
	"strings"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk"
	"github.com/unspool/unspool/sdk/codec/json"
)

// probe claims a .txt or .log file if most of its first lines are objects.
func probe(name string, head []byte) sdk.Verdict {
	if ext := strings.ToLower(path.Ext(name)); ext != ".txt" && ext != ".log" {
		return sdk.Unsure
	}
	survey, balance := json.NewSurvey(scan.Limits{}), 0
	for l := range lines(head) {
		goesOn := l.offset+int64(len(l.text)) == sdk.ProbeBytes
		if survey.Add(l.text) == nil || goesOn && bytes.HasPrefix(bytes.TrimPrefix(l.text, []byte(byteOrderMark)), []byte(`{"`)) {
			balance++
		} else if l.offset+int64(len(l.text)) < int64(len(head)) {
			balance--
		}
	}
	if balance > 0 {
		return sdk.Mine
	}
	return sdk.Unsure
}
