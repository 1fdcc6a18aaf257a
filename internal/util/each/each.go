// Package each does something for each of many elements or tasks, in ways that the standard library lacks.
package each

// Map converts each element. It returns nil for no elements.
func Map[From, To any](from []From, convert func(From) To) []To {
	if len(from) == 0 {
		return nil
	}
	to := make([]To, len(from))
	for i, element := range from {
		to[i] = convert(element)
	}
	return to
}
