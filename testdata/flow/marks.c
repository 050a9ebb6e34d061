// For fixtures that are linked into programs.
#include "marks.h"
int depth0(int x) { return x; }
int depth1(int x) { return x + 1; }
int depth2(int x) { return x + 2; }
int depth3(int x) { return x + 3; }
void _start(void) {}
