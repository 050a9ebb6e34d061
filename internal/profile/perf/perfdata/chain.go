package perfdata

// A call chain has markers that say whose addresses follow.
const (
	MarkerKernel   = 1<<64 - 128
	MarkerUser     = 1<<64 - 512
	MarkerDeferred = 1<<64 - 640 // a cookie follows, and the user's part comes in a record of its own
	lowestMarker   = 1<<64 - 4095
)

// A CallChain is what the kernel found by following frame pointers. Each part starts with an interrupted address.
type CallChain struct {
	Kernel, User Words
	Deferred     bool
	Cookie       uint64
}

// SplitChain cuts a chain at its markers.
func SplitChain(all Words) (chain CallChain) {
	marker := uint64(MarkerUser)
	for all.Len() > 0 {
		n := 0
		for n < all.Len() && all.At(n) < lowestMarker {
			n++
		}
		switch {
		case marker == MarkerKernel:
			chain.Kernel = all.Before(n)
		case marker == MarkerUser:
			chain.User = all.Before(n)
		case marker == MarkerDeferred && n > 0:
			chain.Deferred, chain.Cookie = true, all.At(0)
		}
		// Whatever follows the user's marker is the user's, even garbage that looks like another.
		if n == all.Len() || marker == MarkerUser && n > 0 {
			break
		}
		marker, all = all.At(n), all.From(n+1)
	}
	return chain
}
