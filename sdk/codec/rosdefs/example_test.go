package rosdefs_test

import (
	"fmt"
	"log"

	"github.com/unspool/unspool/core/scan"
	"github.com/unspool/unspool/sdk/codec/ros1"
	"github.com/unspool/unspool/sdk/codec/rosdefs"
)

func Example() {
	// In a decoder's Open, these are config.Options[rosdefs.Option] and config.Limits.
	finder, err := rosdefs.NewFinder("", scan.Limits{})
	if err != nil {
		log.Fatal(err)
	}
	pose, err := finder.Find("geometry_msgs/msg/Pose", nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, field := range pose.Schema().Fields() {
		fmt.Println(field.Name)
	}
	// Output:
	// position
	// orientation
}

func ExampleFinder_Resolve() {
	finder, err := rosdefs.NewFinder("", scan.Limits{})
	if err != nil {
		log.Fatal(err)
	}
	// A ROS 1 connection whose text leaves out the types that it uses.
	stored := rosdefs.Stored{
		TypeName: "geometry_msgs/PointStamped", Definition: "Header header\nPoint point",
		Encoding: "ros1msg", MD5: "c63aecb41bfdfd6b7e1fac37c7cbe7bf",
	}
	parsed, parseErr := ros1.Parse(stored.TypeName, []byte(stored.Definition), scan.Limits{})
	whole, err := finder.Resolve(stored, parsed, parseErr, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(whole.Schema().Field(1).Type)
	// Output: struct<x: float64 nullable, y: float64 nullable, z: float64 nullable>
}
