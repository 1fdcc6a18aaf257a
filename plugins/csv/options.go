package csv

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/sdk"
)

// options are the user's settings. A zero or nil field is left to detection.
type options struct {
	encoding           encoding.Encoding
	separator, newline byte
	quote              byte
	decimal            byte
	comment            *string
	header             *bool
	skip               *int
	nulls              nullWords
	types, widen       map[string]kind
	order              dateOrder
	sample             int64
	nest               bool
	// tum is set by the format of that name.
	tum bool
}

// An option's help also says, in an error, what its value must be.
type option struct {
	name, help string
	set        func(o *options, value string) (ok bool)
}

func optionTable() []option {
	return []option{
		{"separator", "comma, semicolon, tab, pipe, space (runs of blanks) or one punctuation mark", (*options).setSeparator},
		{"quote", "double, single or none", func(o *options, v string) bool {
			return choose(&o.quote, v, map[string]byte{"double": '"', `"`: '"', "single": '\'', "'": '\'', "none": noQuote})
		}},
		{"newline", "lf, crlf or cr", func(o *options, v string) bool {
			return choose(&o.newline, v, map[string]byte{"lf": '\n', "crlf": '\n', "cr": '\r'})
		}},
		{"encoding", "utf-8, utf-16le, utf-16be, utf-32le, utf-32be, or a code page such as windows-1252", func(o *options, v string) bool {
			if strings.Contains(v, ":") && encodingNamed(v) == nil {
				return true // STORED:ACTUAL is for the logs in the same read.
			}
			o.encoding = encodingNamed(v)
			return o.encoding != nil
		}},
		{"skip", "the number of lines above the header, or above the first row if there is none", func(o *options, v string) bool {
			n, err := strconv.Atoi(v)
			o.skip = &n
			return err == nil && n >= 0
		}},
		{"header", "true if a line names the columns, or false", func(o *options, v string) bool {
			o.header = new(bool)
			return setBool(o.header, v)
		}},
		{"comment", "the text that starts a comment line, or none", func(o *options, v string) bool {
			if strings.EqualFold(v, "none") {
				v = ""
			}
			o.comment = &v
			return true
		}},
		{"decimal", "point or comma", func(o *options, v string) bool {
			return choose(&o.decimal, v, map[string]byte{"point": '.', "dot": '.', ".": '.', "comma": ',', ",": ','})
		}},
		{"date-order", "dmy, mdy or ymd, for dates such as 01/02/2024", func(o *options, v string) bool {
			return choose(&o.order, v, map[string]dateOrder{"dmy": dayFirst, "mdy": monthFirst, "ymd": yearFirst})
		}},
		{"null", "the words that mean no value, with commas between them", func(o *options, v string) bool {
			o.nulls = nullWords{words: strings.Split(v, ","), chosen: true}
			return true
		}},
		{sdk.TypesOption, "NAME:TYPE,... with bool, int64, float64, timestamp or utf8; the name * is every other column",
			func(o *options, v string) bool { return setKinds(&o.types, v) }},
		{sdk.WidenOption, "NAME:TYPE,... as in types, for a column whose values all fit that type; nothing is rounded",
			func(o *options, v string) bool { return setKinds(&o.widen, v) }},
		{"sample", "the number of bytes from which types are guessed, or all", (*options).setSample},
		{"nest", "true to make structs of dotted names, or false", func(o *options, v string) bool { return setBool(&o.nest, v) }},
	}
}

func describeOptions() (described []sdk.Option) {
	for _, o := range optionTable() {
		described = append(described, sdk.Option{Name: o.name, Help: o.help, Kind: sdk.SettingOption})
	}
	return described
}

func parseOptions(given sdk.Options) (*options, error) {
	o := &options{quote: '"', nulls: nullWords{words: append([]string{"NA", "N/A", "<NA>", "null", "None", "NaT"}, spreadsheetErrors[:]...)}}
	for _, option := range optionTable() {
		if value, ok := given[option.name]; ok && !option.set(o, value) {
			return nil, fault.New(fault.InvalidRequest, "option %s is %q; it must be %s", option.name, value, option.help)
		}
	}
	return o, nil
}

func choose[T any](into *T, value string, choices map[string]T) (ok bool) {
	*into, ok = choices[strings.ToLower(value)]
	return ok
}

func setBool(into *bool, value string) bool {
	var err error
	*into, err = sdk.Options{"": value}.Bool("", false)
	return err == nil
}

func (o *options) setSeparator(value string) bool {
	if len(value) == 1 && isSeparator(value[0]) {
		o.separator = value[0]
		return true
	}
	return choose(&o.separator, value, map[string]byte{"comma": ',', "semicolon": ';', "tab": '\t', `\t`: '\t', "pipe": '|', "space": ' '})
}

// isSeparator leaves out the quotes and whatever a number is made of.
func isSeparator(c byte) bool { return strings.IndexByte(",;\t |:~^!$&*/=@#%\\_\x01\x1f", c) >= 0 }

func (o *options) setSample(value string) bool {
	if strings.EqualFold(value, "all") {
		o.sample = math.MaxInt64
		return true
	}
	var err error
	o.sample, err = strconv.ParseInt(value, 10, 64)
	return err == nil && o.sample > 0
}

func setKinds(into *map[string]kind, value string) bool {
	types, err := sdk.Options{"": value}.Types("")
	*into = map[string]kind{}
	for name, t := range types {
		(*into)[name] = kind(slices.Index(kindNames, t.Name()))
	}
	return err == nil
}

// nullWords are the cells that stand for no value.
type nullWords struct {
	words []string
	// chosen words are the user's. The usual ones leave text columns alone.
	chosen bool
}

func (n nullWords) has(text []byte) bool {
	for _, word := range n.words {
		if equalFold(text, word) {
			return true
		}
	}
	return false
}

func equalFold(text []byte, word string) bool {
	return len(text) == len(word) && strings.EqualFold(string(text), word)
}
