package lake

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"path"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A name that no disk could take for another is kept. Any other is made safe, which may
// lose something, and so gets "~" and a digest of the original. No kept name has a "~".

const (
	extension = ".parquet"
	// mostNameBytes leaves room for a digest and the extension within the usual 255.
	mostNameBytes = 200
)

var (
	plainTopic = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9][a-z0-9_-]*(/[a-z0-9_-]+)*$`) })
	notInWords = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^A-Za-z0-9_-]+`) })
	// device matches the names that Windows keeps for itself.
	device = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?i:con|prn|aux|nul|com\d|lpt\d) *(\.|$)`) })

	lowerBase32 = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567")
)

// Digest returns 16 letters and digits that stand for the text.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return lowerBase32.EncodeToString(sum[:10])
}

// TopicFolder makes imu.raw of /imu/raw, and @imu.raw of imu/raw.
func TopicFolder(topic string) string {
	rest, rooted := strings.CutPrefix(topic, "/")
	name := notInWords().ReplaceAllString(rest, ".")
	if plainTopic().MatchString(rest) && len(name) <= mostNameBytes && !isDevice(name) {
		if rooted {
			return name
		}
		return "@" + name
	}
	name = strings.TrimLeft(name, "._-")
	if name = strings.TrimRight(name[:min(len(name), mostNameBytes)], "."); name == "" || isDevice(name) {
		name = "topic-" + name
	}
	return name + "~" + Digest(topic)
}

func isDevice(name string) bool {
	return len(name) >= 3 && strings.IndexByte("cpanlCPANL", name[0]) >= 0 && device().MatchString(name)
}

// OutputName returns the slash path, beneath a topic's folder, for a source's place.
// Folders keep their letter case, for the sake of key=value. Two that a disk takes for
// one do no harm, since the files in them differ in their digests.
func OutputName(place string) string {
	names := strings.Split(place, "/")
	for i, name := range names {
		names[i] = safeName(name, i < len(names)-1)
	}
	safe := strings.Join(names, "/")
	if safe != place || strings.ContainsFunc(place, func(r rune) bool { return r >= '~' || r == '%' || unicode.IsUpper(r) }) {
		safe += "~" + Digest(place)
	}
	return safe + extension
}

// safeName escapes what a disk would refuse, or a reader would hide or take for a glob.
// It does so as Hive does, so readers get the value of a key=value folder back.
func safeName(name string, isFolder bool) string {
	if name == "" {
		return "%"
	}
	var safe strings.Builder
	for i := 0; i < len(name) && safe.Len() < mostNameBytes; {
		r, size := utf8.DecodeRuneInString(name[i:])
		first, last := i == 0, i+size == len(name)
		escape := r == utf8.RuneError || !unicode.IsGraphic(r) || strings.ContainsRune(`\:*?"<>|[]{}`, r) ||
			first && (r == '.' || r == '_' || isDevice(name)) ||
			isFolder && (last || safe.Len()+size >= mostNameBytes) && !mayEndFolder(safe.String()+string(r))
		for _, b := range []byte(name[i : i+size]) {
			if escape {
				fmt.Fprintf(&safe, "%%%02X", b)
			} else {
				safe.WriteByte(b)
			}
		}
		i += size
	}
	return safe.String()
}

// mayEndFolder is false of what Windows trims, of what Spark skips, and of an output's name.
func mayEndFolder(name string) bool {
	ext := path.Ext(name)
	return ext != "." && ext != "._COPYING_" && !strings.EqualFold(ext, extension) && !strings.HasSuffix(name, " ")
}
