//go:build !unix

package sync

func descriptorLimit() int { return ampleDescriptors }
