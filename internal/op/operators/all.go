// Package operators lists the kinds of operator, and makes operators of steps and of flags.
package operators

import (
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/asof"
	"github.com/unspool/unspool/internal/op/every"
	"github.com/unspool/unspool/internal/op/order"
)

// All has every kind, in the order in which a query's operators apply.
var All = []op.Kind{
	every.Kind,
	asof.Kind,
	order.Kind,
}
