package points

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/internal/op/cell"
)

var scanColumns = []string{"angle", "range", "intensity", "x", "y", "z"}

func scanFields(floatType string) (fields []Field) {
	for _, name := range scanColumns {
		fields = append(fields, Field{Name: name, Type: floatType})
	}
	return fields
}

// A laserScan reads messages that have a range for each of some evenly spaced angles.
type laserScan struct {
	// A ROS scan has increments, and a Foxglove scan has ends.
	starts, increments, ends, minRanges, maxRanges, ranges, intensities arrow.Array

	row int
}

func openROSScan(m arrow.RecordBatch, _ []Field) reader {
	return &laserScan{
		starts: cell.Column(m, "angle_min"), increments: cell.Column(m, "angle_increment"), minRanges: cell.Column(m, "range_min"), maxRanges: cell.Column(m, "range_max"),
		ranges: cell.Column(m, "ranges"), intensities: cell.Column(m, "intensities"),
	}
}

func openFoxgloveScan(m arrow.RecordBatch, _ []Field) reader {
	return &laserScan{starts: cell.Column(m, "start_angle"), ends: cell.Column(m, "end_angle"), ranges: cell.Column(m, "ranges"), intensities: cell.Column(m, "intensities")}
}

func (s *laserScan) measure(row int) (int, *fault.Error) {
	s.row = row
	_, from, to := cell.List(s.ranges, row)
	return to - from, nil
}

func (s *laserScan) appendTo(columns []*column.Builder) {
	if columns[0].Type().ID() == arrow.FLOAT32 {
		appendScan[float32](s, columns)
	} else {
		appendScan[float64](s, columns)
	}
}

func appendScan[T float32 | float64](s *laserScan, columns []*column.Builder) {
	ranges, from, to := cell.List(s.ranges, s.row)
	n, before := to-from, columns[0].Len()
	start, increment := cell.Number(s.starts, s.row), cell.Number(s.increments, s.row)
	if s.ends != nil && n > 1 {
		increment = (cell.Number(s.ends, s.row) - start) / float64(n-1)
	}
	minRange, maxRange := -math.MaxFloat64, math.Inf(1)
	if !cell.IsAbsent(s.minRanges, s.row) {
		minRange = max(minRange, cell.Number(s.minRanges, s.row))
	}
	if !cell.IsAbsent(s.maxRanges, s.row) {
		maxRange = cell.Number(s.maxRanges, s.row)
	}
	appendNumbers[T](columns[1], s.ranges, s.row, n)
	appendNumbers[T](columns[2], s.intensities, s.row, n)
	angles, xs, ys := column.Extend[T](columns[0], n), column.Extend[T](columns[3], n), column.Extend[T](columns[4], n)
	clear(column.Extend[T](columns[5], n))
	for i := range n {
		angle, distance := start+float64(i)*increment, cell.Number(ranges, from+i)
		angles[i] = T(angle)
		// As in laser_geometry, range_max itself is no hit: scanners report it when nothing echoes.
		if ranges.IsValid(from+i) && distance >= minRange && distance < maxRange {
			sin, cos := math.Sincos(angle)
			xs[i], ys[i] = T(distance*cos), T(distance*sin)
			continue
		}
		xs[i], ys[i] = 0, 0
		for _, axis := range columns[3:] {
			axis.SetNull(before + i)
		}
	}
}

// appendNumbers adds n items of a row's list, with nulls for those that it lacks.
func appendNumbers[T float32 | float64](out *column.Builder, lists arrow.Array, row, n int) {
	items, from, to := cell.List(lists, row)
	before := out.Len()
	values := column.Extend[T](out, n)
	for i := range values {
		if from+i < to && items.IsValid(from+i) {
			values[i] = T(cell.Number(items, from+i))
		} else {
			values[i] = 0
			out.SetNull(before + i)
		}
	}
}
