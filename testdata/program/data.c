// A unit without code.
int data = 1;
