package parquet

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/unspool/unspool/core/scan"
)

// A location is where one data page lies and which of the file's rows it holds.
type location struct {
	start, end int64
	rows       scan.Range
}

// readIndex decodes a part of the page index. The pages do not depend on it, so
// one that is damaged counts as absent.
func (f *file) readIndex(offset int64, length int32, index any) (found bool, err error) {
	if offset <= 0 || length <= 0 || int64(length) > min(f.dataEnd-offset, f.limits.RecordBytes) {
		return false, nil
	}
	data := make([]byte, length)
	if err := f.readAt(data, offset); err != nil {
		return false, err
	}
	_, damage := decodeThrift(data, index)
	return damage == nil, nil
}

// locations returns a chunk's data pages, or nil without a valid offset index.
func (f *file) locations(group *rowGroup, c *chunk) ([]location, error) {
	var index format.OffsetIndex
	if found, err := f.readIndex(c.OffsetIndexOffset, c.OffsetIndexLength, &index); !found {
		return nil, err
	}
	var pages []location
	at, end := f.extent(c)
	for i, page := range index.PageLocations {
		first, next := page.FirstRowIndex, group.NumRows
		if i+1 < len(index.PageLocations) {
			next = index.PageLocations[i+1].FirstRowIndex
		}
		size := int64(page.CompressedPageSize)
		if page.Offset < at || size <= 0 || size > end-page.Offset || first >= next || i == 0 && first != 0 {
			return nil, nil
		}
		at = page.Offset + size
		rows := scan.Range{Start: group.rows.Start + uint64(first), End: group.rows.Start + uint64(next)}
		pages = append(pages, location{page.Offset, at, rows})
	}
	return pages, nil
}
