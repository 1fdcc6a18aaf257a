package catalog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/unspool/unspool/catalog"
)

func TestASampleHasTheTopicAndEveryKindOfFolder(t *testing.T) {
	f := newFolder(t)
	for robot := range 30 {
		f.write(fmt.Sprintf("fleet/robot=%d/imu.csv", robot), "time_ns,x\n1,2\n")
	}
	f.write("fleet/robot=spare/imu.csv", "time_ns,x\n1,2\n")
	f.write("fleet/robot=9/day=2/imu.csv", "time_ns,x\n1,2\n")
	f.write("fleet/robot=0/gps.csv", "time_ns,y\n1,2\n")
	f.config.Sample = true
	q := catalog.Query{Topic: "imu"}
	files := must(catalog.OpenFor(t.Context(), f.registry, []string{"fleet"}, f.config, q))
	var keys []string
	for _, key := range must(files.Plan(t.Context(), q)).Keys {
		keys = append(keys, fmt.Sprint(key.Name, " ", key.Type))
	}
	if got := strings.Join(keys, ", "); got != "day int64, robot utf8" || len(files.Paths()) != 11 {
		t.Errorf("got %s from %d files", got, len(files.Paths()))
	}
}
