package each

import "sync"

// A Crew runs each task at once, on an idle goroutine of its own or else on a new one. For a
// short task with deep calls, growing a new goroutine's stack is a fair part of the work.
type Crew struct {
	tasks chan func()
	// idle has a token for each goroutine that waits for a task.
	idle    chan struct{}
	running sync.WaitGroup
}

// NewCrew returns a crew that keeps up to maxIdle goroutines between tasks.
func NewCrew(maxIdle int) *Crew {
	return &Crew{tasks: make(chan func()), idle: make(chan struct{}, maxIdle)}
}

// Go starts a task.
func (c *Crew) Go(task func()) {
	select {
	case c.tasks <- task:
	default:
		c.running.Go(func() { c.work(task) })
	}
}

func (c *Crew) work(task func()) {
	for task != nil {
		task()
		select {
		case c.idle <- struct{}{}:
			task = <-c.tasks
			<-c.idle
		default:
			return
		}
	}
}

// Wait returns when all tasks and goroutines have ended. No task may be started after it.
func (c *Crew) Wait() {
	close(c.tasks)
	c.running.Wait()
}
