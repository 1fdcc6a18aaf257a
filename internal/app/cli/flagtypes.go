package cli

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/scan"
)

// A parsed is a flag that hands its text to a function.
type parsed struct {
	kind string
	set  func(string) error
}

func (p parsed) Set(text string) error { return p.set(text) }
func (p parsed) Type() string          { return p.kind }
func (parsed) String() string          { return "" }

func choice[T any](target *T, values map[string]T) pflag.Value {
	names := slices.Sorted(maps.Keys(values))
	return parsed{strings.Join(names, "|"), func(text string) error {
		value, ok := values[strings.ToLower(text)]
		if !ok {
			return fmt.Errorf("it must be one of %s", strings.Join(names, ", "))
		}
		*target = value
		return nil
	}}
}

func count[T int | int64](target *T) pflag.Value {
	return parsed{"N", func(text string) error {
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || n < 1 {
			return errors.New("it must be a whole number of 1 or more")
		}
		*target = T(n)
		return nil
	}}
}

func rowCount(target **uint64) pflag.Value {
	return parsed{"N", func(text string) error {
		n, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return errors.New("it must be a whole number of 0 or more")
		}
		*target = &n
		return nil
	}}
}

// rowMask adds up the ranges of every use of its flag.
func rowMask(target *scan.Mask) pflag.Value {
	var texts []string
	return parsed{"ranges", func(text string) (err error) {
		texts = append(texts, text)
		*target, err = catalog.ParseRows(strings.Join(texts, ","))
		return err
	}}
}

// topicName refuses a second topic, which would replace the first.
func topicName(target *string) pflag.Value {
	return parsed{"name", func(text string) error {
		if *target != "" && *target != text {
			return errors.New("it is given twice, and a read has one topic")
		}
		*target = text
		return nil
	}}
}

// condition refuses what would select more than was meant: an empty text, as from an
// unset shell variable, and a second one that would replace the first.
func condition(target *string) pflag.Value {
	return parsed{"condition", func(text string) error {
		switch {
		case text == "":
			return errors.New("it is empty")
		case *target != "":
			return errors.New("it is given twice; join the conditions with and")
		}
		*target = text
		return nil
	}}
}

func size(target *int64) pflag.Value {
	return parsed{"size", func(text string) error {
		text = strings.ToLower(text)
		digits := strings.TrimRight(text, "kmgtib ")
		scale := map[string]float64{
			"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
			"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
		}[strings.TrimSpace(text[len(digits):])]
		n, err := strconv.ParseFloat(digits, 64)
		if n *= scale; err != nil || math.IsNaN(n) || n < 1 || n > 1<<60 {
			return errors.New("it must be a size such as 65536, 512KiB or 2GiB")
		}
		*target = int64(n)
		return nil
	}}
}

func instant(target **catalog.Instant) pflag.Value {
	return parsed{"time", func(text string) error {
		t, err := catalog.ParseInstant(text)
		*target = &t
		return err
	}}
}

func offset(target *int64) pflag.Value {
	return parsed{"offset", func(text string) (err error) {
		if *target, err = strconv.ParseInt(text, 10, 64); err == nil {
			return nil
		}
		d, err := time.ParseDuration(text)
		if err != nil {
			return errors.New("it must be integer nanoseconds or a duration such as -1.5s")
		}
		*target = int64(d)
		return nil
	}}
}

func tolerance(target **int64) pflag.Value {
	return parsed{"duration", func(text string) error {
		*target = new(int64)
		if err := offset(*target).Set(text); err != nil || **target < 0 {
			return errors.New("it must be integer nanoseconds or a duration such as 50ms, and not negative")
		}
		return nil
	}}
}

func joins(target *[]catalog.Join) pflag.Value {
	return parsed{"NAME=TOPIC[:FIELDS]", func(text string) error {
		j, err := catalog.ParseJoin(text)
		*target = append(*target, j)
		return err
	}}
}

// pairs collects KEY=VALUE under lower-case keys. A value may hold any character.
func pairs(target *map[string]string) pflag.Value {
	return parsed{"KEY=VALUE", func(text string) error {
		key, value, ok := strings.Cut(text, "=")
		if !ok || key == "" {
			return errors.New("it must have the form KEY=VALUE")
		}
		if *target == nil {
			*target = map[string]string{}
		}
		(*target)[strings.ToLower(key)] = value
		return nil
	}}
}
