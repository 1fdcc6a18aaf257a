package packed

import (
	"cmp"
	"strings"
	"sync"

	"github.com/unspool/unspool/core/scan"
)

// A plan decodes one selection of one type in one dialect.
type plan struct {
	dialect dialect
	limits  scan.Limits
	root    block
	// isOpenEnded marks XCDR1 of an appendable type, whose members end where the
	// payload does.
	isOpenEnded bool
	// hasParameters marks XCDR1 with optional or mutable members.
	hasParameters bool
	// hasChoices marks a type with a union, an optional member or a mutable struct.
	hasChoices bool
	// shorter returns the plan that also reads samples that lack their last members.
	// It has a step for each member, and so is slower. It is nil in that plan
	// itself, and where no struct may be of another version.
	shorter func() (*plan, error)
	// columns locates the builder of each selected column, parents first. Column 0
	// is the table's root.
	columns []columnPath
	// notes is how many steps have something selected.
	notes    int
	decoders sync.Pool
}

type columnPath struct{ parent, child int }

// none stands for the column or the note of something that is not selected.
const none = -1

// A block is the layout of a message or of a list's item, with the structs in it
// flattened.
type block struct {
	steps []step
	// containers are the selected structs and fixed-size lists, which hold no data
	// of their own.
	containers []container
	// least is a lower bound on the bytes of one value.
	least int
}

// A container gains count values for each value of its block.
type container struct{ column, count int }

type stepKind uint8

const (
	runStep        stepKind = iota // fixed-size fields
	textStep                       // a length and text
	cTextStep                      // the same, with a zero byte that the length includes
	binaryStep                     // a length and bytes; the last kind that is one span
	wideTextStep                   // a wstring
	sequenceStep                   // a count and items
	delimitedStep                  // a length and the steps that fill it
	appendableStep                 // the same, for a struct that a newer writer may have made longer
	arrayStep                      // a known number of items that are not scalars; the first kind with no length
	memberStep                     // a member that an older writer may lack
	optionalStep                   // a flag or a header, and perhaps the one member of its body
	unionStep                      // a discriminator and at most one of the other members of its body
	mutableStep                    // any of the members of its body, each after a header
)

// A step is one contiguous section of a payload. It starts at a multiple of align.
type step struct {
	kind  stepKind
	align int
	// note is where the walk records the step for the fill.
	note   int
	column int
	// size is the bytes of a run, the items of an array, the bytes of each scalar
	// of a sequence, or the least bytes of a member.
	size int
	// stride is the distance between the items of a list, if each is one run.
	stride int
	items  *block
	body   []step
	leaves []leaf
	choice *choice
	// isOpenEnded marks a member that a newer writer may have made longer in XCDR1.
	isOpenEnded bool
	field       *fieldName
}

// A leaf is a selected scalar, or an array of them, within a run.
type leaf struct {
	column       int
	offset       int
	width, count int
	// unsigned is set for the seconds of a ROS 1 time, whose column is too narrow after 2038.
	unsigned *fieldName
}

// A fieldName is a path for error messages, linked so that paths share their heads.
type fieldName struct {
	parent *fieldName
	name   string
}

func (f *fieldName) String() string {
	var path string
	for ; f != nil; f = f.parent {
		path = f.name + "." + path
	}
	return cmp.Or(strings.TrimSuffix(path, "."), "the message")
}

func alignUp(n, multiple int) int { return (n + multiple - 1) &^ (multiple - 1) }
