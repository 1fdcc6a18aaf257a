package sync

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core"
	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/app/sync/spool"
	"github.com/unspool/unspool/internal/encode"
	"github.com/unspool/unspool/internal/lake"
	"github.com/unspool/unspool/internal/sidefile"
	"github.com/unspool/unspool/internal/stray"
	"github.com/unspool/unspool/internal/util/each"
	"github.com/unspool/unspool/internal/util/memo"
	"github.com/unspool/unspool/output"
)

// A converter holds what the files that convert at once have to share.
type converter struct {
	*run
	// fileMemory is how much each file may have decoded ahead.
	fileMemory int64
	rowGroups  *encode.Budget
	admission  *admission
	maxTopics  int
	openTopics *semaphore.Weighted
	// encoders has a token for each topic that is compressing, which takes megabytes.
	encoders chan struct{}
	lakes    lake.Finder
	// primary remembers whether there is a source that auxiliary files give way to, and under true
	// one that guests do.
	primary memo.Map[bool, bool]
}

func newConverter(r *run, filesAtOnce int) *converter {
	memory := cmp.Or(r.Memory, max(96<<20, int64(r.Workers)*16<<20))
	topics := maxTopics(descriptorLimit())
	return &converter{
		run: r, fileMemory: memory / int64(max(filesAtOnce, 1)), rowGroups: encode.NewBudget(memory),
		admission: newAdmission(memory), maxTopics: topics,
		openTopics: semaphore.NewWeighted(int64(topics)), encoders: make(chan struct{}, r.Workers),
		lakes: lake.Finder{Registry: r.registry},
	}
}

// A task converts one topic of a file. It ends with an output or an error.
type task struct {
	topic, recipe string
	// name is where the output belongs.
	name   string
	plan   *core.Plan
	staged *stagedFile
	err    error
}

// convert brings one file's outputs up to date. A topic that fails keeps the output that
// it had, and does not hold up the others.
func (c *converter) convert(ctx context.Context, j *job) (next *lake.Entry, changed bool, failures []error) {
	asked := new(sidefile.Siblings)
	ctx = sidefile.Trace(ctx, asked)
	var tasks []*task
	defer func() {
		if isAskedFor := len(c.Topics) > 0 && len(tasks) > 0; len(failures) > 0 && !isAskedFor {
			failures = c.excuseGuest(ctx, j, failures)
		}
	}()
	format, files, err := c.open(ctx, j)
	if err != nil {
		return nil, false, asList(err)
	}
	recipe := c.recipes[format]
	next = &lake.Entry{Source: j.source, Place: j.place, Fingerprint: j.Fingerprint, Format: format, Opening: recipe.opening}
	if j.isSame() {
		next.Siblings = slices.Clone(j.old.Siblings) // Outputs that are kept depend on them.
	}
	c.addSiblings(ctx, j, next, asked)
	if files != nil {
		topics, err := c.topicsOf(ctx, j, format, files)
		if err != nil {
			return nil, false, asList(err)
		}
		tasks = c.plan(ctx, j, files, topics, next)
	}
	for some := range slices.Chunk(tasks, c.maxTopics) {
		c.pass(ctx, some)
	}
	c.addSiblings(ctx, j, next, asked)
	err = c.commit(j, next, tasks)
	for _, t := range tasks {
		if t.staged != nil {
			c.folder.discard(t.staged)
		}
		failures = append(failures, t.err)
	}
	return next, len(tasks) > 0 || !j.isSame(), asList(append(failures, err)...)
}

func (c *converter) formatOf(ctx context.Context, f catalog.File) (string, error) {
	if c.Catalog.Format != "" {
		return strings.ToLower(c.Catalog.Format), nil
	}
	return c.registry.Detect(ctx, f.URI)
}

// open returns no format and no catalog for an unrelated file.
func (c *converter) open(ctx context.Context, j *job) (_ string, _ *catalog.Catalog, err error) {
	config := c.Catalog
	config.Format, err = c.formatOf(ctx, j.File)
	// A log whose decoder has been uninstalled must not lose its outputs.
	mayPass := j.Listed && (j.old == nil || !j.old.HasOutputs())
	if mayPass && errors.Is(err, fault.UnsupportedFormat) {
		return "", nil, nil
	} else if err != nil {
		return "", nil, err
	}
	decoder, err := c.registry.Decoder(ctx, config.Format)
	if err != nil {
		return "", nil, err
	}
	format := decoder.Descriptor().Name
	if mayPass && c.givesWay(ctx, format) {
		j.gaveWay = true
		return "", nil, nil
	}
	config.Options = c.recipes[format].options
	files, err := catalog.OpenFiles(ctx, c.registry, []catalog.File{j.File}, config)
	if mayPass && stray.IsRefused(j.Name, j.Fingerprint.Size, decoder.Descriptor(), err) {
		return "", nil, nil
	}
	if mayPass && err == nil && c.Catalog.Format == "" && decoder.Descriptor().IsTable(config.Options) {
		if topic, _ := files.Schema(""); stray.IsProse(j.Name, topic.Schema) {
			return "", nil, nil
		}
	}
	return format, files, err
}

// topicsOf returns the topics under which a file's outputs go. A table that was written from
// a log keeps that topic only if the source is a lake: elsewhere the log may lie beside it,
// and their rows would repeat.
func (c *converter) topicsOf(ctx context.Context, j *job, format string, files *catalog.Catalog) ([]string, error) {
	topics := files.TopicNames()
	if c.recipes[format].optionalSlash {
		return c.spell(j, topics), nil
	}
	if !c.recipes[format].isTable || len(topics) == 0 || lake.IsNamedAfter(topics[0], j.Name) {
		return topics, nil
	}
	if _, within, err := c.lakes.Topic(ctx, j.URI); err != nil || strings.HasSuffix(within, j.Relative) {
		return topics, err
	}
	own, err := c.registry.Describe(ctx, j.URI, format, c.recipes[format].options)
	if err != nil {
		return nil, err
	}
	return []string{own.Topics[0].Name}, nil
}

// plan returns the topics to convert, and gives next the existing outputs of the others.
func (c *converter) plan(ctx context.Context, j *job, files *catalog.Catalog, topics []string, next *lake.Entry) (tasks []*task) {
	recipe, base := c.outputRecipe(j, next.Format, topics), lake.OutputName(j.place)
	beside := c.filesBeside(j, next.Format, topics)
	for _, topic := range topics {
		kept, name := lake.Output{Topic: topic}, c.folder.topicFolder(topic)+base
		if had := j.old.OutputsOf(topic); j.isSame() && len(had) == 1 && had[0].Recipe != "" {
			kept = had[0]
		}
		apart := c.outputsApart(j, topics, topic)
		if !c.wants(next.Format, topic) || kept.Recipe == recipe && apart == nil && c.folder.holds(name) {
			next.Outputs = append(append(next.Outputs, kept), apart...)
			continue
		}
		t := &task{topic: topic, recipe: recipe, name: name}
		t.plan, t.err = c.planTopic(ctx, j, files, next.Format, topic, beside)
		tasks = append(tasks, t)
	}
	return tasks
}

// pass reads the file once for all of the tasks.
func (c *converter) pass(ctx context.Context, tasks []*task) {
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return t.err != nil })
	if len(tasks) == 0 {
		return
	}
	// The wait is never long once the context has ended, and then each read fails by itself.
	_ = c.openTopics.Acquire(context.WithoutCancel(ctx), int64(len(tasks)))
	defer c.openTopics.Release(int64(len(tasks)))
	room := c.admission.enter()
	defer room.leave()
	plans, options := each.Map(tasks, func(t *task) *core.Plan { return t.plan }), c.options(c.fileMemory/int64(len(tasks)))
	spool.Run(ctx, c.registry, plans, options, c.fileMemory, func(i int, reader *spool.Reader) {
		t := tasks[i]
		t.staged, t.err = c.folder.stage(func(w io.Writer) error { return c.write(ctx, w, t, reader, room, options) })
		t.err = c.folder.failure(t.name, t.err)
	})
}

func (c *converter) write(ctx context.Context, out io.Writer, t *task, reader *spool.Reader, room *ticket, options core.Options) error {
	result, err := core.Execute(ctx, t.plan, reader, options)
	if err != nil {
		return err
	}
	defer result.Close()
	var w *output.Writer
	if err := c.encode(t, reader, func() (err error) {
		w, err = output.New(out, output.Parquet, result.Schema(), encode.Options{Topic: t.topic, RowGroups: c.rowGroups}.Apply)
		return err
	}); err != nil {
		return err
	}
	defer w.Abort()
	for batch, err := range result.Batches() {
		if err != nil {
			return err
		}
		_ = reader.Busy(func() error { // It waits only for other files.
			room.fit(column.BatchSize(batch))
			return nil
		})
		err = c.encode(t, reader, func() error { return w.Write(batch) })
		if batch.Release(); err != nil {
			return err
		}
	}
	return c.encode(t, reader, w.Close)
}

// encode runs work that waits for no other topic, so holding a token cannot stall a pass.
func (c *converter) encode(t *task, reader *spool.Reader, work func() error) error {
	return reader.Busy(func() error {
		c.encoders <- struct{}{}
		defer func() { <-c.encoders }()
		if err := work(); err != nil {
			return fault.From(err, fault.OutputError).InFile(c.folder.pathOf(t.name))
		}
		return nil
	})
}
