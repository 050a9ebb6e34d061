// The fixtures state their own loop nests: a call to depthN must be found
// inside exactly N loops. A compiler cannot see into these functions, so it
// keeps the calls where they are.
#ifdef __cplusplus
extern "C" {
#endif
int depth0(int), depth1(int), depth2(int), depth3(int);
#ifdef __cplusplus
}
#endif
