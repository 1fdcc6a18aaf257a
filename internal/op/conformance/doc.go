// Package conformance holds only the test that every operator must pass.
//
// It reads the queries in each operator's testdata/examples.json, a list of flags by name, and
// runs them over random recordings. Batch size, workers, memory, a window's edges, slicing and
// a follower's restart must never change the rows.
package conformance
