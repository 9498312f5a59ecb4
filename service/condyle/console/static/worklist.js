// Offers new results, and never moves a row from under the reader's pointer.

const news = document.querySelector("#news");
let stream;
let lastId;

// A browser has six connections to a host, so a hidden tab gives its one back.
function follow() {
  stream?.close();
  if (document.hidden || !news.hidden) return;
  stream = new EventSource(`/api/v1/events?after=${lastId ?? news.dataset.after}`);
  stream.addEventListener("result", ({ data, lastEventId }) => {
    lastId = lastEventId;
    if (!news.dataset.pipelines.split(" ").includes(JSON.parse(data).pipeline)) return;
    news.hidden = false;
    stream.close();
  });
}

document.addEventListener("visibilitychange", follow);
follow();
