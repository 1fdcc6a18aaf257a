// Package operators lists the kinds of operator, and makes operators of steps and of flags.
package operators

import (
	"github.com/unspool/unspool/internal/op"
	"github.com/unspool/unspool/internal/op/asof"
	"github.com/unspool/unspool/internal/op/every"
	"github.com/unspool/unspool/internal/op/explode"
	"github.com/unspool/unspool/internal/op/flat"
	"github.com/unspool/unspool/internal/op/images"
	"github.com/unspool/unspool/internal/op/order"
	"github.com/unspool/unspool/internal/op/points"
	"github.com/unspool/unspool/internal/op/pose"
	"github.com/unspool/unspool/internal/op/project"
	"github.com/unspool/unspool/internal/op/timestamps"
	"github.com/unspool/unspool/internal/op/where"
)

// All has every kind, in the order in which a query's operators apply.
var All = []op.Kind{
	every.Kind,
	asof.Kind,
	pose.Kind,
	explode.Kind,
	points.Kind,
	where.Kind,
	images.Kind,
	order.Kind,
	project.Kind,
	flat.Kind,
	timestamps.Kind,
}
