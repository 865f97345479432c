import os
from concurrent.futures import wait

import workbench as wb
from workbench.fitting.storage import load_fit
from workbench.lessons import fit_process


def test_a_process_that_died_while_idle_is_replaced_and_reports_progress(monkeypatch):
    monkeypatch.setattr(fit_process, "POLL_SECONDS", 0.005)
    process, shares = fit_process.FitProcess(), []
    process._worker = fit_process.loky.ProcessPoolExecutor(1)
    wait([process._worker.submit(os._exit, 9)])
    saved = process.fit("key", {"cohort": wb.pbc(), "model": "I"}, shares.append)
    process._stop()
    assert load_fit(saved).model.name == "I"
    assert 0 < max(shares) <= 1
