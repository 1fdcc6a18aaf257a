package csv

import (
	"bytes"
	"regexp"
	"sync"
)

// yamlKey wants a space or nothing after the colon, unlike in a time or an address.
var yamlKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(- +)*[A-Za-z_][\w./-]*:( |$)`) })

// isYAML reports whether the head is keys with their values, as `ros2 topic echo` and `rostopic
// echo` print them. A table below a preamble of keys is not, since its rows are no YAML.
func isYAML(head []byte, newline byte) bool {
	// The tools print their notices among the messages, and the last line may be cut.
	const maxOthers = 5
	var keys, others int
	var previous []byte
	// structured is set by a nested value or by the "---" that ends a message.
	var structured, inBlock, hasSeparator bool
	for line := range bytes.SplitSeq(head, []byte{newline}) {
		line = bytes.TrimLeft(bytes.TrimRight(line, " \t\r\n"), "\r\n")
		content := bytes.TrimLeft(line, " ")
		isKey := yamlKey().Match(content)
		switch {
		case len(content) == 0 || content[0] == '#':
		case string(line) == "---":
			structured, inBlock, others = structured || keys > 0, false, 0
		case isKey || keys > 0 && (bytes.HasPrefix(content, []byte("- ")) || line[0] == ' ' && !startsLikeRow(content)):
			structured = structured || inBlock && (!isKey || line[0] == ' ' || line[0] == '-')
			if inBlock = content[len(content)-1] == ':'; isKey {
				keys++
			}
			hasSeparator = hasSeparator || bytes.ContainsAny(content, ",;\t|") && !bytes.ContainsAny(content, "[{'\"")
		case line[0] == ' ' && bytes.HasSuffix(previous, []byte(",")):
			// A list in brackets goes on.
		case others == maxOthers || startsLikeRow(content) && len(bytes.Trim(content, "-")) > 0 || bytes.ContainsAny(content, ",;\t|"):
			return false
		default:
			others++
		}
		previous = line
	}
	// Lines such as "x: 1, y: 2" are a table of text.
	return structured || keys > 1 && others == 0 && !hasSeparator
}

func startsLikeRow(content []byte) bool {
	return isDigit(content[0]) || bytes.IndexByte([]byte("+-."), content[0]) >= 0
}
