package table

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/unspool/unspool/output/internal/textual"
)

func TestSpareWidthGoesToText(t *testing.T) {
	column := func(length int) *tableColumn {
		field := arrow.Field{Name: "text", Type: arrow.BinaryTypes.String}
		return &tableColumn{Column: textual.Column{Field: field}, cells: []string{strings.Repeat("x", length)}}
	}
	long, short := column(500), column(70)
	page := drawTable([]*tableColumn{long, short}, 200)
	if got := text.LongestLineLen(page); got != 200 || short.width() != 70 {
		t.Errorf("the page is %d wide, and the shorter text %d:\n%s", got, short.width(), page)
	}
}
