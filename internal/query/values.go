package query

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/unspool/unspool/catalog"
	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/internal/util/flagvalue"
)

// topicName refuses a second topic, which would replace the first.
func topicName(target *string) flagvalue.Value {
	return flagvalue.New("name", func(text string) error {
		if *target != "" && *target != text {
			return errors.New("it is given twice, and a read has one topic")
		}
		*target = text
		return nil
	})
}

// condition refuses what would select more than was meant: an empty text, as from an
// unset shell variable, and a second one that would replace the first.
func condition(target *string) flagvalue.Value {
	return flagvalue.New("condition", func(text string) error {
		switch {
		case text == "":
			return errors.New("it is empty")
		case *target != "":
			return errors.New("it is given twice; join the conditions with and")
		}
		*target = text
		return nil
	})
}

func rowCount(target **uint64) flagvalue.Value {
	return flagvalue.New("N", func(text string) error {
		n, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return errors.New("it must be a whole number of 0 or more")
		}
		*target = &n
		return nil
	})
}

// rowMask adds up the ranges of every use of its flag.
func rowMask(target *scan.Mask) flagvalue.Value {
	var all []string
	add := func(texts []string) (err error) {
		if len(texts) == 0 {
			return errors.New("it is empty")
		}
		all = append(all, texts...)
		*target, err = catalog.ParseRows(strings.Join(all, ","))
		return err
	}
	return flagvalue.Value{Placeholder: "ranges", Repeatable: true, ParseList: add, Parse: func(text string) error { return add([]string{text}) }}
}

func instant(target **catalog.Instant) flagvalue.Value {
	return flagvalue.New("time", func(text string) error {
		t, err := catalog.ParseInstant(text)
		*target = &t
		return err
	})
}

func offset(target *int64) flagvalue.Value {
	return flagvalue.New("offset", func(text string) (err error) {
		if *target, err = strconv.ParseInt(text, 10, 64); err == nil {
			return nil
		}
		d, err := time.ParseDuration(text)
		if err != nil {
			return errors.New("it must be integer nanoseconds or a duration such as -1.5s")
		}
		*target = int64(d)
		return nil
	})
}
