// A JupyterLab extension, written in the form that JupyterLab's build tools would produce.
// It tells the kernel of the cells as they are typed, so that an error can point to one that has
// not been run. After a reload it shows the output of the cells that are still running, which
// JupyterLab routes only to the page that started them. The kernel's side is front/page.go.
(() => {
  const name = 'manymodes-page';
  const links = new WeakMap(); // a connection to a kernel → its comm, and what has passed over it

  const codeCells = notebook => [...notebook.model.cells].filter(cell => cell.type === 'code');

  function show(notebook, record) {
    const find = () => codeCells(notebook).find(cell => cell.id === record.cell) ??
      codeCells(notebook).find(cell => cell.sharedModel.getSource() === record.source);
    if (!find() && !record.done) { // It was typed after the last save.
      notebook.model.sharedModel.addCell({ cell_type: 'code', id: record.cell, source: record.source, metadata: {} });
    }
    const cell = find();
    if (!cell || (record.done && cell.executionCount === record.count && cell.executionState !== 'running')) {
      return;
    }
    if (cell.sharedModel.getSource() !== record.source && cell.executionState !== 'running') {
      cell.sharedModel.setSource(record.source);
    }
    cell.trusted = true;
    if (record.outputs.length < cell.outputs.length || cell.executionState !== 'running') {
      cell.outputs.clear();
    }
    record.outputs.forEach((output, i) => {
      if (i >= cell.outputs.length) {
        cell.outputs.add(output);
      } else if (JSON.stringify(cell.outputs.get(i).toJSON()) !== JSON.stringify(output)) {
        cell.outputs.set(i, output);
      }
    });
    cell.executionCount = record.done ? record.count : null;
    cell.executionState = record.done ? 'idle' : 'running';
  }

  function connect(kernel, notebook) {
    const link = { comm: kernel.createComm('manymodes.page'), since: 0, following: true, asked: 0, sent: '' };
    link.comm.onMsg = ({ content: { data } }) => {
      Object.assign(link, { since: data.version, following: link.following && data.busy, asked: 0 });
      data.records.forEach(record => show(notebook, record));
    };
    link.comm.open().dispose(); // No reply will come.
    links.set(kernel, link);
    return link;
  }

  function visit(panel) {
    const kernel = panel.sessionContext?.session?.kernel;
    if (kernel?.name !== 'manymodes' || kernel.connectionStatus !== 'connected' || !kernel.handleComms ||
      !['idle', 'busy'].includes(kernel.status) || !panel.content?.model?.cells || !panel.context.isReady) {
      return;
    }
    const link = links.get(kernel)?.comm.isDisposed === false ? links.get(kernel) : connect(kernel, panel.content);
    const cells = codeCells(panel.content).map(cell => ({ id: cell.id, source: cell.sharedModel.getSource() }));
    const text = JSON.stringify(cells);
    // An answer is lost if the connection drops, so none is awaited for long.
    if (Date.now() - link.asked > 5000 && (link.following || text !== link.sent)) {
      link.comm.send({ page: { cells: text === link.sent ? null : cells, since: link.following ? link.since : null } }).dispose();
      Object.assign(link, { sent: text, asked: link.following ? Date.now() : 0 });
    }
  }

  const plugin = {
    id: name + ':plugin',
    autoStart: true,
    activate: app => void setInterval(() => [...app.shell.widgets('main')].forEach(visit), 400),
  };
  (window._JUPYTERLAB ??= {})[name] = { init() {}, get: async () => () => ({ __esModule: true, default: plugin }) };
})();
