package layout

// Config is the layout block of a manifest. docs/layout-manifests.md describes each key.
type Config struct {
	// Header is the C header. Includes are read before it, and Defines before those.
	Header   string            `yaml:"header"`
	Includes []string          `yaml:"includes"`
	Defines  map[string]string `yaml:"defines"`
	// IncludeDirs and ShortEnums are the compiler's -I and -fshort-enums.
	IncludeDirs []string `yaml:"include_dirs"`
	ShortEnums  bool     `yaml:"short_enums"`
	// ByteOrder is "little", which is the default, or "big".
	ByteOrder  string     `yaml:"byte_order"`
	FileHeader FileHeader `yaml:"file_header"`
	Record     Record     `yaml:"record"`
	// Topics are by the value of the record's type field: a number, or a constant of the header.
	Topics map[string]Topic `yaml:"topics"`
	// Topic is the only topic of a log whose records have no type field.
	Topic Topic `yaml:"topic"`
}

// A FileHeader comes before the first record. Its size is that of Struct, or Bytes.
type FileHeader struct {
	Struct string `yaml:"struct"`
	Bytes  int    `yaml:"bytes"`
	// AfterMagic is set if the header follows the magic, instead of starting with it.
	AfterMagic bool `yaml:"after_magic"`
}

// A Record names the struct that starts each record, and the roles of its fields.
type Record struct {
	Struct string `yaml:"struct"`
	Type   string `yaml:"type"`
	Length string `yaml:"length"`
	// LengthIncludes lists what the length counts besides the payload: "sync", "header", "checksum".
	LengthIncludes []string `yaml:"length_includes"`
	Time           string   `yaml:"time"`
	TimeUnit       string   `yaml:"time_unit"`
	Sync           Sync     `yaml:"sync"`
	Checksum       Checksum `yaml:"checksum"`
}

// A Sync word is either a Field of the record struct with its Value, or Bytes before that struct.
type Sync struct {
	Field string `yaml:"field"`
	Value string `yaml:"value"`
	// Bytes are hexadecimal, in the order of the file.
	Bytes string `yaml:"bytes"`
}

// A Checksum follows each payload.
type Checksum struct {
	Kind string `yaml:"kind"`
	// From is where the checked bytes begin: "header", "payload" or a field of the
	// record struct. The default is the record's first byte.
	From string `yaml:"from"`
	// ByteOrder defaults to the layout's.
	ByteOrder string `yaml:"byte_order"`
}

// A Topic takes the payloads of one type. Its Time is a field of the payload, and
// replaces the record's.
type Topic struct {
	Name     string `yaml:"name"`
	Struct   string `yaml:"struct"`
	Time     string `yaml:"time"`
	TimeUnit string `yaml:"time_unit"`
}
