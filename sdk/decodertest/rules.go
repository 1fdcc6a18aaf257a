package decodertest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/unspool/unspool/internal/util/guard"
	"github.com/unspool/unspool/sdk"
)

// A checker holds one decoder to the rules on one sample.
type checker struct {
	decoder    sdk.Decoder
	descriptor sdk.Descriptor
	config     Config
	sample     *sdk.FileSource

	// The plain read sets the rest. topics are the readable ones.
	file       *file
	topics     []*topic
	unreadable []string
}

type rule struct {
	name string
	// check is nil for a rule that every read is held to.
	check  func(*checker, context.Context) error
	remedy string
}

// The rules that can break while another is being checked.
const (
	readRule       = "plain-read"
	listingRule    = "listing"
	protocolRule   = "protocol"
	schemaRule     = "schema"
	arraysRule     = "arrays"
	rowNumbersRule = "row-numbers"
	timesRule      = "times"
	splitsRule     = "splits"
	restartsRule   = "restart-points"
)

func rules() []rule {
	return []rule{
		{"descriptor", (*checker).checkDescriptor,
			"give the descriptor a name in lower case, a version, extensions with their dot, and options in lower case, each once"},
		{"detection", (*checker).checkDetection,
			"add the sample's first bytes to Magic or its ending to Extensions; if the sample is compressed whole, unpack it first"},
		{readRule, (*checker).readPlainly,
			"make Open, Topics, Read and Close succeed on all of the sample; if it is really damaged, choose a whole one, since the checker cuts its own copies"},
		{listingRule, (*checker).checkCounts,
			"list each topic once, with a schema or an error, and leave Rows and LogSpan nil unless they are certain"},
		{protocolRule, nil,
			"send a read as one uncompressed Arrow stream, with the same columns in every batch, and end it with its status and the number of rows sent"},
		{schemaRule, nil,
			"build every batch of a read from the schema that Topics lists, narrowed with Request.Fields.Apply or not at all"},
		{arraysRule, nil,
			"give every column one value per row, with offsets inside their buffers and strings in UTF-8; the builders of package column do so"},
		{rowNumbersRule, nil,
			"number each topic's stored rows from 0, counting those that a request leaves out, and set FirstRow or RowNumbers in every batch"},
		{"repeatable", (*checker).checkRepeatable,
			"keep a read's position and state in Read, not in the File or the Decoder, and let nothing depend on the order of a map"},
		{restartsRule, (*checker).checkRestarts,
			"save and restore every variable that the loop carries from one record to the next, such as definitions, a running time or a count: with RestartableWith in Go, and restartable(save, restore) in Python"},
		{"tuning", (*checker).checkTuning,
			"send the last, partial batch, carry state across the ends of batches, and write in stored order; sdk.InOrder does so for parallel jobs"},
		{"ownership", (*checker).checkOwnership,
			"Sink.Write takes over the batch: do not release it, and build the next one in new buffers"},
		{timesRule, (*checker).checkTimes,
			"set Batch.LogTime and Batch.PublishTime, in nanoseconds and without nulls, whenever the request asks, or do not list the topic as having them"},
		{"fields", (*checker).checkFields,
			"return at least the selected fields, with all that is inside them, and every row even when no field is selected; ignoring Request.Fields is always right"},
		{"masks", (*checker).checkMasks,
			"return every row of Request.Rows under the number that it has in a full read; a range leaves out its End; ignoring the mask is always right"},
		{"windows", (*checker).checkWindows,
			"a window includes both ends and is on Request.Clock, and times may repeat or go backwards; use Request.Wants, or ignore the window"},
		{"field-clock", (*checker).checkFieldClock,
			"let Request.Clock change no value, and give Batch.ExactClock the field's own number, in the field's unit, or null"},
		{splitsRule, (*checker).checkSplits,
			"declare CanSplit if and only if files implement Splitter, and let the splits run from row 0 to the last row without a gap, each readable alone"},
		{"bounds", (*checker).checkBounds,
			"leave a bound unset unless it is certain, as stored statistics with NaN are not; the host skips whatever the bounds rule out"},
		{"concurrency", (*checker).checkConcurrency,
			"give each read its own position and buffers, use Source.ReadAt, and hold no lock or shared worker while Sink.Write waits"},
		{"one-pass", (*checker).checkOnePass,
			"give each sink of ReadTopics what Read would for its own request, write one sink at a time, and go on until every topic has its rows"},
		{"sink-errors", (*checker).checkSinkErrors,
			"return the error of Sink.Write or Sink.Warn at once, as it is or wrapped with %w"},
		{"cancellation", (*checker).checkCancellation,
			"look at the context at least once per batch, and return its error"},
		{"source-errors", (*checker).checkSourceErrors,
			"return every error of the source but io.EOF, as it is or wrapped with %w: a failed disk or network is neither damage nor the end of the file"},
		{"cut-files", (*checker).checkCuts,
			"check each length against the bytes that are left, send only whole records, and then warn with truncated-file or fail with corrupt-file"},
		{"resume", (*checker).checkResume,
			"with Config.Growing, stop without a warning before an unfinished record, keep in the state all that reading on needs, and count the rows before it in Topic.Rows and in row numbers"},
		{"index", (*checker).checkIndex,
			"keep in the index all that listing finds, warnings too, with a version and the file's size, and list the file again if Config.Index does not parse or fit"},
		{"guessed-types", (*checker).checkGuessedTypes,
			"declare the options widen and types, and list and read each marked field in the type that widen names; or do not mark the field"},
	}
}

// A breach is the failure of a rule, which need not be the one being checked. Any
// other error of a check breaks that check's rule.
type breach struct{ rule, seen string }

func (b *breach) Error() string { return b.seen }

func broke(rule, format string, args ...any) error {
	return &breach{rule, fmt.Sprintf(format, args...)}
}

// A skip is the reason why a rule has nothing to check.
type skip string

func (s skip) Error() string { return string(s) }

const noRows skip = "the sample has no rows"

func (c *checker) applyRules(ctx context.Context) []Result {
	rules := rules()
	results := make([]Result, len(rules))
	for i, r := range rules {
		results[i] = Result{Rule: r.name, Status: Passed}
	}
	record := func(name string, status Status, detail string) {
		i := slices.IndexFunc(rules, func(r rule) bool { return r.name == name })
		if results[i].Status != Failed {
			results[i].Status, results[i].Detail = status, detail
		}
		if status == Failed {
			results[i].Remedy = rules[i].remedy
		}
	}
	var blocked error
	for _, r := range rules {
		err := blocked
		if err == nil && r.check != nil {
			err = guard.Call(func() error { return r.check(c, ctx) })
		}
		if err == nil {
			continue
		}
		if reason, ok := errors.AsType[skip](err); ok {
			record(r.name, Skipped, string(reason))
			continue
		}
		broken := r.name
		if b, ok := errors.AsType[*breach](err); ok {
			broken = b.rule
		}
		record(broken, Failed, err.Error())
		inTheWay := skip("the rule " + broken + " must hold first")
		record(r.name, Skipped, string(inTheWay))
		// Without sound batches, the other rules would only repeat the complaint.
		if r.name == readRule || slices.Contains([]string{protocolRule, schemaRule, arraysRule, rowNumbersRule, restartsRule}, broken) {
			blocked = inTheWay
		}
	}
	if c.file != nil {
		if err := c.file.close(ctx); err != nil {
			record(readRule, Failed, err.Error())
		}
	}
	return results
}
