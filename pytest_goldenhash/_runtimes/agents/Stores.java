package java.goldenhash;

import java.io.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;

/** Logs each static field that a request has changed. A released one is emptied before each seed or chunk. */
final class Stores extends FilterInputStream {
  record Store(ClassLoader loader, String owner, String field) {}

  static final Map<Store, String> LINES = new ConcurrentHashMap<>(); // Where each field is assigned.
  private final Map<Store, Object> before = new HashMap<>();

  Stores(InputStream requests) { super(requests); }

  @Override
  public int read(byte[] bytes, int offset, int room) throws IOException {
    int size = super.read(bytes, offset, room);
    if (size > 0 && new String(bytes, offset, size).matches("(?s)(seed|chunk) .*")) LINES.forEach(this::look);
    return size;
  }

  private void look(Store store, String line) {
    try {
      Field field = Class.forName(store.owner, false, store.loader).getDeclaredField(store.field);
      field.setAccessible(true);
      Object value = field.get(null), blank = Array.get(Array.newInstance(field.getType(), 1), 0);
      Collection<?> members = value instanceof Map<?, ?> map ? map.keySet() : value instanceof Collection<?> c ? c : null;
      Object now = members == null ? value : members.size();
      Object then = before.getOrDefault(store, Modifier.isFinal(field.getModifiers()) ? now : blank);
      String site = "shared-state\tstored\t" + line;
      before.put(store, now);
      if (!Objects.equals(now, then)) Agent.note(site);
      if (Agent.released.contains(site) && members != null) members.clear();
      else if (Agent.released.contains(site)) field.set(null, blank);
    } catch (ReflectiveOperationException | RuntimeException | LinkageError outOfReach) {
      LINES.remove(store);
    }
  }
}
