package core

import (
	"cmp"
	"context"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/unspool/unspool/core/fault"
)

// Options adjust an execution. The zero value is ready to use. Memory, Budget, Workers,
// Partitions and BatchBytes never change which rows come out.
type Options struct {
	// Schemas is asked for the fields of a schema that does not list them. If it is
	// nil or does not know, they are those of the first partition's files.
	Schemas SchemaLookup
	// Locate returns the URI of an object that has none, or "" to take its ID as a
	// path. It may be nil, and is called from several goroutines.
	Locate func(ctx context.Context, object Object) (string, error)
	// Folder is where relative paths start; by default, the working folder.
	Folder string

	// OnDamage is [WarnOnDamage] by default.
	OnDamage DamagePolicy
	// OnWarning is called in row order, on the goroutine that executes or iterates.
	// If it is nil, damage is never passed over, since nobody would learn of it.
	OnWarning func(*fault.Error)

	// Memory bounds the bytes decoded ahead of the consumer. The default is 16 MiB
	// per worker, and at least 96 MiB.
	Memory int64
	// Budget, if not nil, is a further bound, which several executions share.
	Budget *Budget
	// Spill takes the rows that a step cannot keep in memory. By default it is
	// the opener, if that is a [SpillStore], as a registry is.
	Spill SpillStore
	// Workers is how many parts of one file decode at once; by default, one per
	// processor.
	Workers int
	// Partitions is how many decode at once: at most 32, which is the default.
	Partitions int
	// BatchBytes is the size that decoders aim for: 2 MiB, or less where Memory is short.
	BatchBytes int
}

// URI returns where an execution with these options looks for an object.
func (o Options) URI(ctx context.Context, object Object) (uri string, err error) {
	if uri = object.URI; uri == "" && o.Locate != nil {
		if uri, err = o.Locate(ctx, object); err != nil {
			return "", err
		}
	}
	if uri = cmp.Or(uri, object.ID); strings.Contains(uri, "://") || filepath.IsAbs(uri) {
		return uri, nil
	}
	return filepath.Join(o.Folder, uri), nil
}

const maxPartitions = 32

func (o Options) withDefaults(plan *Plan) (Options, error) {
	if o.Memory < 0 || o.Workers < 0 || o.Partitions < 0 || o.BatchBytes < 0 {
		return o, fault.New(fault.InvalidRequest, "memory, workers, partitions and batch size cannot be negative")
	}
	o.Workers = cmp.Or(o.Workers, runtime.GOMAXPROCS(0))
	o.Partitions = min(cmp.Or(o.Partitions, maxPartitions), maxPartitions)
	o.Memory = cmp.Or(o.Memory, max(96<<20, int64(o.Workers)*16<<20))
	// Each batch wakes both processes, so they are as large as leaves room for the
	// partitions that could run at once.
	batches := max(16, (batchesInFlight+1)*min(len(plan.Partitions), o.Partitions))
	o.BatchBytes = cmp.Or(o.BatchBytes, int(min(max(o.Memory/int64(batches), 16<<10), 2<<20)))
	if o.OnWarning == nil {
		o.OnDamage, o.OnWarning = FailOnDamage, func(*fault.Error) {}
	}
	return o, nil
}
