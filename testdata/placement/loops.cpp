// Loops of C++; loops.c explains the comments. A loop of the library is named
// by the function that holds it, and calls that the library makes are left out.
#include <algorithm>
#include <list>
#include <map>
#include <numeric>
#include <unordered_map>
#include <vector>

void emit(int);

extern "C" {

// nest: over_vector > elements
void over_vector(std::vector<double>& values) {
  for (double& value : values) // @elements
    value *= 2;
}

// nest: over_list > links
int over_list(const std::list<int>& keys) {
  int sum = 0;
  for (int key : keys) // @links
    sum += key;
  return sum;
}

// nest: over_map > entries > row
double over_map(const std::map<int, std::vector<double>>& table) {
  double sum = 0;
  for (const auto& entry : table) // @entries
    for (double value : entry.second) // @row
      sum += value;
  return sum;
}

// nest: over_hash > buckets
bool over_hash(const std::unordered_map<int, int>& table, int wanted) {
  for (const auto& [key, value] : table) { // @buckets
    if (value == wanted)
      return true;
    emit(key);
  }
  return false;
}

// nest: by_iterator > positions
void by_iterator(const std::vector<int>& values) {
  for (auto it = values.begin(); it != values.end(); ++it) // @positions
    emit(*it);
}

// inlined: each > for_each() > for_each
void each(std::vector<float>& values, float scale) {
  std::for_each(values.begin(), values.end(), [=](float& value) {
    value = value * scale + 1;
  });
}

// inlined: each_with_loop > for_each() > for_each > counts
// copy: operator > counts
void each_with_loop(const std::list<int>& keys) {
  std::for_each(keys.begin(), keys.end(), [](int key) {
    for (int i = 0; i < key; i++) // @counts
      emit(i);
  });
}

// inlined: totals > sums > accumulate() > accumulate
// nest: totals > sums
void totals(const std::vector<std::vector<int>>& rows) {
  for (const auto& row : rows) // @sums
    emit(std::accumulate(row.begin(), row.end(), 0));
}

// nest: guarded > attempts
void guarded(const std::vector<int>& keys) {
  for (int key : keys) { // @attempts
    try {
      emit(key);
    } catch (int code) {
      emit(code);
    }
  }
}

// nest: drain > pending
void drain(std::vector<int>& stack) {
  while (!stack.empty()) { // @pending
    emit(stack.back());
    stack.pop_back();
  }
}
}
