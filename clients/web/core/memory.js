// What survives a reload of this tab. Storage may be full or forbidden; the page works without it.

export function recall(key, otherwise = null) {
  try {
    return JSON.parse(sessionStorage.getItem(`photond.${key}`)) ?? otherwise;
  } catch {
    return otherwise;
  }
}

export function remember(key, value) {
  try {
    sessionStorage.setItem(`photond.${key}`, JSON.stringify(value));
  } catch {
    // The page works without storage.
  }
}
