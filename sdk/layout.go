package sdk

// A Layout tells the host which files of a folder belong together. The zero value is that
// of a format whose files each stand alone.
type Layout struct {
	// Sidecars are endings, such as "-wal", that turn a log's name into that of a file which
	// holds part of its content. A change in one is a change of the log. The decoder opens
	// it with [Source.Sibling].
	Sidecars []string
	// Scratch are such endings of files that hold nothing of the log.
	Scratch []string

	// Manifest is the name of a YAML or JSON file that makes its folder one recording, and
	// ManifestKeys lead to its list of that recording's files.
	Manifest     string
	ManifestKeys []string
	// Numbered is set if NAME_0, NAME_1 and so on, with one of the format's extensions, are
	// always the pieces of one recording. With only a Manifest, they are if their folder is
	// called NAME.
	Numbered bool
	// PieceName is a regular expression for the whole name, less its extension, of a piece
	// that is named in another way. Its group "number" counts the pieces, and those that
	// agree in the group "name" are one recording. If there is a group "time", which sorts
	// as text, a number that starts over at a later time begins another recording.
	PieceName string
}
