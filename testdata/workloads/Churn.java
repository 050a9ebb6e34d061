// Keeps the JVM's own C++ busy: under -Xcomp its compilers, and then its garbage collector.
import java.util.TreeMap;

public class Churn {
  public static void main(String[] args) {
    TreeMap<Long, long[]> live = new TreeMap<>();
    long key = 1;
    for (int i = 0; i < 4_000_000; i++) {
      key = key * 6364136223846793005L + 1442695040888963407L;
      live.put(key >>> 45, new long[i % 32]);
      if (i % 200_000 == 0) System.gc();
    }
    System.out.println(live.size());
  }
}
