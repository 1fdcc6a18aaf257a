package cli

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/unspool/unspool/internal/util/flagvalue"
)

func count[T int | int64](target *T) pflag.Value {
	return flagvalue.New("N", func(text string) error {
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || n < 1 {
			return errors.New("it must be a whole number of 1 or more")
		}
		*target = T(n)
		return nil
	})
}

func size(target *int64) pflag.Value {
	return flagvalue.New("size", func(text string) error {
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
	})
}
