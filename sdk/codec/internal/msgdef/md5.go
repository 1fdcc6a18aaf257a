package msgdef

import (
	"cmp"
	"crypto/md5" //nolint:gosec // ROS 1 names the version of a type by this sum.
	"encoding/hex"
	"slices"
	"strings"
)

// A digest gathers the lines over which ROS 1 takes the md5 sum of a type: its constants
// and then its fields, without comments, and with the sum of each message in place of its
// name and brackets.
type digest struct{ constants, fields []string }

func (g *digest) addConstant(d declaration) {
	g.constants = append(g.constants, d.typeText+" "+d.name+"="+d.value)
}

// addField takes the sum of the field's type, which is empty for a primitive.
func (g *digest) addField(d declaration, sum string) {
	g.fields = append(g.fields, cmp.Or(sum, d.typeText)+" "+d.name)
}

func (g *digest) sum() string {
	sum := md5.Sum([]byte(strings.Join(slices.Concat(g.constants, g.fields), "\n"))) //nolint:gosec // As above.
	return hex.EncodeToString(sum[:])
}
