package fault

// A Kind names a class of failure or warning. Its text is stable, and is what
// the command line prints and the wire protocol carries.
//
// A Kind is an error, so that it can be the target of [errors.Is].
type Kind string

func (k Kind) Error() string { return string(k) }

// Faults in the call or the plan.
const (
	InvalidPlan                 Kind = "invalid-plan"
	InvalidRequest              Kind = "invalid-request"
	PlanWithoutSchema           Kind = "plan-without-schema"
	ProjectedFieldInNoScanTask  Kind = "projected-field-in-no-scan-task"
	InconsistentScanTasksOnFile Kind = "inconsistent-scan-tasks-on-file"
)

// Files that do not hold what the read asks for.
const (
	SourceNotFound            Kind = "source-not-found"
	SourceChanged             Kind = "source-changed"
	TopicNotInFile            Kind = "topic-not-in-file"
	AmbiguousTopic            Kind = "ambiguous-topic"
	FieldNotInFile            Kind = "field-not-in-file"
	DataRangeNotInFile        Kind = "data-range-not-in-file"
	FieldSplitInsideNonStruct Kind = "field-split-inside-non-struct"
	ScanTaskRowMismatch       Kind = "scan-task-row-mismatch"
	PartitionSchemaMismatch   Kind = "partition-schema-mismatch"
	UnsupportedTimestamp      Kind = "unsupported-timestamp"
	InvalidTimestamp          Kind = "invalid-timestamp"
)

// Files that cannot be decoded.
const (
	UnsupportedFormat     Kind = "unsupported-format"
	UnsupportedEncoding   Kind = "unsupported-encoding"
	UnsupportedCapability Kind = "unsupported-capability"
	CorruptFile           Kind = "corrupt-file"
	LimitExceeded         Kind = "limit-exceeded"
)

// Failures of the machinery around a read.
const (
	PluginCrashed  Kind = "plugin-crashed"
	PluginTimeout  Kind = "plugin-timeout"
	PluginProtocol Kind = "plugin-protocol"
	StorageError   Kind = "storage-error"
	OutputError    Kind = "output-error"
	Canceled       Kind = "canceled"
)

// Refusals of a host that serves others.
const (
	OutsideRoot     Kind = "outside-root"
	Unauthenticated Kind = "unauthenticated"
	Overloaded      Kind = "overloaded"
)

// Kinds that only warnings have. Damage that was passed over is a warning of
// kind [CorruptFile].
const (
	// TruncatedFile: the file was never closed or is cut short.
	TruncatedFile Kind = "truncated-file"
	// InvalidText: bytes that are not UTF-8 became U+FFFD.
	InvalidText Kind = "invalid-text"
	// UnreadFields: messages have fields that their schema lacks, which get no column.
	UnreadFields Kind = "unread-fields"
	// ShortRows: rows lack values, which are null: the last cells of a text table, or signals beyond a CAN frame.
	ShortRows Kind = "short-rows"
	// EmptyPartition: a partition has no scan task.
	EmptyPartition Kind = "empty-partition"
	// AssumedClock: the time column or its unit is a guess.
	AssumedClock Kind = "assumed-clock"
	// AssumedTypes: a column's type is a guess that may be wrong, or is too narrow for a value.
	AssumedTypes Kind = "assumed-types"
	// AssumedDefinition: the log lacks a type's definition, and the one in use is in doubt.
	AssumedDefinition Kind = "assumed-definition"
	// MixedUnits: the files of a read give one field different units.
	MixedUnits Kind = "mixed-units"
	// AssumedTopic: a table of another name is read as a part of the topic.
	AssumedTopic Kind = "assumed-topic"
	// UntimedRows: rows whose time is null are left out of the read.
	UntimedRows Kind = "untimed-rows"
	// MissingPoses: rows lie outside the times of their transforms, and have a null pose.
	MissingPoses Kind = "missing-poses"
	// InvalidTransforms: transforms that are not poses are ignored.
	InvalidTransforms Kind = "invalid-transforms"
	// MissingKeyframe: a clip's video starts with frames that cannot be decoded.
	MissingKeyframe Kind = "missing-keyframe"
	// EmptyWindow: the window lies outside the times of every file.
	EmptyWindow Kind = "empty-window"
	// SkippedFiles: files among the sources are left out of the read.
	SkippedFiles Kind = "skipped-files"
)
