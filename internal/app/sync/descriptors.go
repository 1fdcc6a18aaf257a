package sync

// Half of the process's file descriptors are for the files that convert at once, and half for
// their topics.
const (
	// descriptorsPerFile covers the log, its plugin's connections, and the inputs of steps.
	descriptorsPerFile = 16
	// descriptorsPerTopic covers the output, a filter's second reading, and a spill file.
	descriptorsPerTopic = 3
	// ampleDescriptors are as many as a run has use for.
	ampleDescriptors = 2 * 1024 * descriptorsPerTopic
)

func maxFiles(descriptors int) int { return max(descriptors/2/descriptorsPerFile, 1) }

// maxTopics bounds the outputs that are open at once. A file with more takes several passes.
func maxTopics(descriptors int) int { return max(descriptors/2/descriptorsPerTopic, 1) }
