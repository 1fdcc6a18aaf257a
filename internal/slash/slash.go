// Package slash relates the two spellings of a topic's name in a format such as ROS 1, where
// tf and /tf mean the same.
package slash

import "strings"

// Toggle returns /tf for tf, and tf for /tf. A name that has no other spelling stays as it is.
func Toggle(name string) string {
	switch bare := strings.TrimPrefix(name, "/"); {
	case bare == "" || bare[0] == '/':
		return name
	case bare == name:
		return "/" + name
	default:
		return bare
	}
}

// With returns the spelling that has the slash.
func With(name string) string {
	if strings.HasPrefix(name, "/") {
		return name
	}
	return Toggle(name)
}
