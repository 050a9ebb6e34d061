package banal

// Tolerate files an error as the damage of a unit.
func Tolerate(b *Binary, err error) error { return b.tolerate(damagedUnit, 0, err) }
