package addrspace

// An Image is the address space of a process from a fork or an exec until the next exec.
type Image[T comparable] struct {
	History[T]
	PID    int32
	Serial uint32    // numbers the images from 1
	Before *Image[T] // what the exec replaced, or nil
}

// Processes are the images of processes over time. Numbers may be used again.
// Changes must come in order of time. The zero value is empty.
type Processes[T comparable] struct {
	images map[int32]Timeline[*Image[T]]
	count  uint32
}

func (p *Processes[T]) add(time uint64, image *Image[T]) *Image[T] {
	if p.images == nil {
		p.images = map[int32]Timeline[*Image[T]]{}
	}
	p.count++
	image.Serial = p.count
	line := p.images[image.PID]
	line.Set(time, image)
	p.images[image.PID] = line
	return image
}

// Latest returns a process's image after the changes so far. That of a stranger starts empty.
func (p *Processes[T]) Latest(pid int32) *Image[T] {
	if image, known := p.images[pid].Last(); known {
		return image
	}
	return p.add(0, &Image[T]{PID: pid})
}

// Fork starts a process with the mappings of its parent.
func (p *Processes[T]) Fork(time uint64, pid, parent int32) {
	p.add(time, &Image[T]{PID: pid, History: p.Latest(parent).Fork()})
}

// Exec gives a process an empty image.
func (p *Processes[T]) Exec(time uint64, pid int32) {
	p.add(time, &Image[T]{PID: pid, Before: p.Latest(pid)})
}

// Forget frees a process that has ended, for a user who will not ask about the past.
func (p *Processes[T]) Forget(pid int32) { delete(p.images, pid) }

// At returns a process's image at a time, or nil, and how long that answer holds.
func (p *Processes[T]) At(pid int32, time uint64) (*Image[T], Span) {
	image, span, _ := p.images[pid].At(time)
	return image, span
}
