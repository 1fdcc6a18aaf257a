package wire

import (
	"fmt"

	"github.com/unspool/unspool/core/scan"
)

// Validate completes a batch, and makes sure that every value of it can be read.
func Validate(b *scan.Batch) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("an array is invalid: %v", cause)
		}
	}()
	if err := Complete(b); err != nil {
		return err
	}
	_, columns := roleColumns(*b)
	for _, values := range columns {
		if err := validateArray(values); err != nil {
			return err
		}
	}
	for i, values := range b.Values.Columns() {
		if err := validateArray(values); err != nil {
			return fmt.Errorf("column %s: %w", b.Values.ColumnName(i), err)
		}
	}
	return nil
}
