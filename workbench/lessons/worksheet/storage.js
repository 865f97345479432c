// Keeps each student's record in this browser. The server stores nothing.
const CURRENT = "workbench-student"

export function render({model, el}) {
  let key = null

  const guarded = (action) => (...values) => {
    try {
      action(...values)
    } catch (error) {  // Storage can be full, or forbidden.
      model.send_msg({kind: "failed"})
    }
  }

  // Tabs add to the stored attempts and never replace them, so none loses another's.
  model.on("msg:custom", guarded(({filename, record}) => {
    key = filename && `workbench-${filename}`
    if (!key) return localStorage.removeItem(CURRENT)
    const merged = JSON.parse(record)
    const stored = JSON.parse(localStorage.getItem(key))?.attempts ?? []
    const attempts = new Set([...stored, ...merged.attempts].map((one) => JSON.stringify(one)))
    merged.attempts = [...attempts].map((one) => JSON.parse(one))
    localStorage.setItem(key, JSON.stringify(merged))
    localStorage.setItem(CURRENT, key)
    model.send_msg({kind: "stored", record: JSON.stringify(merged)})
  }))

  addEventListener("storage", (event) => {
    if (key && event.key === key) model.send_msg({kind: "stored", record: event.newValue})
  })

  const observer = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return
    observer.disconnect()
    let record = null
    guarded(() => { record = localStorage.getItem(localStorage.getItem(CURRENT)) })()
    model.send_msg({kind: "seen", record})
  }, {rootMargin: "150px"})
  // While the lesson is being laid out, the page is so short that everything is in sight.
  const watch = () => {
    clearTimeout(timer)
    removeEventListener("scroll", watch)
    observer.observe(el)
  }
  const timer = setTimeout(watch, 3000)
  addEventListener("scroll", watch)
}
