package debuginfo

// A Language is a DW_AT_language code; 0 is unknown.
type Language uint16

// IsC reports whether the language is some edition of C.
func (l Language) IsC() bool {
	return l == 0x01 || l == 0x02 || l == 0x0c || l == 0x1d || l == 0x2c || l == 0x3e
}

// IsFortran reports whether the language is some edition of Fortran.
func (l Language) IsFortran() bool {
	return l == 0x07 || l == 0x08 || l == 0x0e || l == 0x22 || l == 0x23 || l == 0x2d || l == 0x41
}
