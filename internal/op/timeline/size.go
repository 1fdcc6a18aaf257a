package timeline

import "github.com/apache/arrow-go/v18/arrow"

// Sizer returns a function that tells, in constant time, the bytes of a copy of some values.
func Sizer(values arrow.Array) func(from, to int) int { return sizerOf(values).of }
