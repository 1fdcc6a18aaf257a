package points

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unspool/unspool/core/column"
	"github.com/unspool/unspool/core/fault"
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
		starts: columnOf(m, "angle_min"), increments: columnOf(m, "angle_increment"), minRanges: columnOf(m, "range_min"), maxRanges: columnOf(m, "range_max"),
		ranges: columnOf(m, "ranges"), intensities: columnOf(m, "intensities"),
	}
}

func openFoxgloveScan(m arrow.RecordBatch, _ []Field) reader {
	return &laserScan{starts: columnOf(m, "start_angle"), ends: columnOf(m, "end_angle"), ranges: columnOf(m, "ranges"), intensities: columnOf(m, "intensities")}
}

func (s *laserScan) measure(row int) (int, *fault.Error) {
	s.row = row
	_, from, to := listAt(s.ranges, row)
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
	ranges, from, to := listAt(s.ranges, s.row)
	n, before := to-from, columns[0].Len()
	start, increment := numberAt(s.starts, s.row), numberAt(s.increments, s.row)
	if s.ends != nil && n > 1 {
		increment = (numberAt(s.ends, s.row) - start) / float64(n-1)
	}
	minRange, maxRange := -math.MaxFloat64, math.Inf(1)
	if !isAbsent(s.minRanges, s.row) {
		minRange = max(minRange, numberAt(s.minRanges, s.row))
	}
	if !isAbsent(s.maxRanges, s.row) {
		maxRange = numberAt(s.maxRanges, s.row)
	}
	appendNumbers[T](columns[1], s.ranges, s.row, n)
	appendNumbers[T](columns[2], s.intensities, s.row, n)
	angles, xs, ys := column.Extend[T](columns[0], n), column.Extend[T](columns[3], n), column.Extend[T](columns[4], n)
	clear(column.Extend[T](columns[5], n))
	for i := range n {
		angle, distance := start+float64(i)*increment, numberAt(ranges, from+i)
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
	items, from, to := listAt(lists, row)
	before := out.Len()
	values := column.Extend[T](out, n)
	for i := range values {
		if from+i < to && items.IsValid(from+i) {
			values[i] = T(numberAt(items, from+i))
		} else {
			values[i] = 0
			out.SetNull(before + i)
		}
	}
}
